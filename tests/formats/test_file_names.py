from pathlib import PureWindowsPath

from hypothesis import example, given
from hypothesis import strategies as st

from foveate.formats.file_names import file_names


@given(st.lists(st.text("aé./\\: \n?") | st.sampled_from(["a", "A", "a_2", ".."])))
@example(["../x", "C:\\x", "nul.txt", "", "é" * 300, "é" * 301, "summary.csv"])
def test_any_texts_become_distinct_plain_names(texts):
    names = file_names(texts, reserved=["summary.csv"])
    assert len({name.casefold() for name in names} - {"summary.csv"}) == len(texts)
    for name in names:
        assert PureWindowsPath(name).parts == (name,)
        assert name.strip(". ") == name and len(name.encode()) < 120 and not name.lower().startswith("nul.")


def test_a_repeat_does_not_take_the_name_of_another():
    assert file_names(["a", "A", "a_2"]) == ["a", "A_3", "a_2"]
