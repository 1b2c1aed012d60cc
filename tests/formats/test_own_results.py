from foveate.formats.output_set import replacing_all
from foveate.formats.own_results import LEDGER_FILE, discard, own_results
from foveate.formats.table import write_table


def texts(folder):
    return {path.name: path.read_text().strip() for path in folder.glob("[!.]*")}


def run(command, path, text):
    said = []
    with own_results(command, said.append, path.parent), replacing_all([path]) as (partial,):
        write_table(partial, [text], [])
    return said


def test_only_a_commands_own_unchanged_result_is_replaced(tmp_path):
    path = tmp_path / "a.csv"
    assert run("track", path, "first") == run("track", path, "second") == []
    path.write_text("corrected")
    (note,) = run("track", path, "third")
    assert "earlier1_a.csv" in note
    assert run("export", path, "fourth") and not run("track", path, "fourth")
    assert texts(tmp_path) == {"a.csv": "fourth", "earlier1_a.csv": "corrected", "earlier2_a.csv": "third"}
    assert [path.name for path in tmp_path.glob(".*")] == [LEDGER_FILE]


def test_a_stale_file_goes_only_if_it_is_the_commands_own(tmp_path):
    run("segment", tmp_path / "own.csv", "result")
    (tmp_path / "other.csv").write_text("mine")
    with own_results("segment", print, tmp_path):
        for name in ("own.csv", "other.csv", "none.csv"):
            discard(tmp_path / name)
    assert texts(tmp_path) == {"earlier1_other.csv": "mine"}


def test_a_command_keeps_the_file_that_it_was_told_to_write(foveate, tmp_path):
    (tmp_path / "a.csv").write_text("a_X,a_Y,a_Z\n1,2,3\n")
    (tmp_path / "b.csv").write_text("mine")
    for is_first in (True, False):
        outcome = foveate("export", tmp_path / "a.csv", tmp_path / "b.csv")
        assert (outcome.status, "is kept as earlier1_b.csv" in outcome.out) == (0, is_first)
    assert texts(tmp_path)["earlier1_b.csv"] == "mine" and len(texts(tmp_path)) == 3
