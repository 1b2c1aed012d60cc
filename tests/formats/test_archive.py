import io
import zipfile

import numpy as np
import pytest

from foveate.errors import InputError
from foveate.formats import limits
from foveate.formats.archive import read_archive, read_header, write_archive

ARRAYS = {"a/b": np.arange(12, dtype=">i2").reshape(3, 4).T, "none": np.zeros((0, 3), bool)}


@pytest.fixture
def path(tmp_path):
    write_archive(tmp_path / "saved", "study", 2, {"name": "Röhre"}, ARRAYS)
    return tmp_path / "saved"


def test_contents_come_back_and_bytes_repeat(path, tmp_path):
    header, arrays = read_archive(path, "study", 2)
    assert header == read_header(path, "study", 2) == {"name": "Röhre"}
    np.testing.assert_equal(arrays, ARRAYS)
    write_archive(tmp_path / "again", "study", 2, header, arrays)
    assert (tmp_path / "again").read_bytes() == path.read_bytes()


def test_migrations_run_in_order(path):
    steps = {
        old: lambda header, arrays, old=old: ({"name": f"{header['name']}{old}"}, arrays) for old in (1, 2, 3)
    }
    assert read_archive(path, "study", 4, steps)[0] == {"name": "Röhre23"}


@pytest.mark.parametrize(
    ("kind", "version", "cause"),
    [("study", 1, "newer"), ("model", 2, "is a Foveate study"), ("study", 3, "no longer")],
)
def test_other_kinds_and_versions_are_refused(path, kind, version, cause):
    with pytest.raises(InputError, match=cause):
        read_archive(path, kind, version)


def test_the_size_limit_holds_both_ways(path, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 100)
    before = path.read_bytes()
    with pytest.raises(InputError, match="limit"):
        read_archive(path, "study", 2)
    with pytest.raises(InputError, match="limit"):
        write_archive(path, "study", 2, {}, ARRAYS)
    assert path.read_bytes() == before


@pytest.mark.parametrize(("kind", "shape"), [("|O", (1,)), ("<f8", (10**12,))])
def test_pickles_and_untrue_shapes_are_refused(path, kind, shape):
    member = io.BytesIO()
    np.lib.format.write_array_header_1_0(member, {"descr": kind, "fortran_order": False, "shape": shape})
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("bad.npy", member.getvalue() + bytes(8))
    with pytest.raises(InputError, match="not what its header states"):
        read_archive(path, "study", 2)


def test_every_cut_is_refused(path):
    whole = path.read_bytes()
    for size in range(0, len(whole), 13):
        path.write_bytes(whole[:size])
        with pytest.raises(InputError, match="saved"):
            read_archive(path, "study", 2)
