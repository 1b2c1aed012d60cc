import os
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def _own_home(tmp_path_factory):
    """The tests leave the user's log and settings alone."""
    os.environ["FOVEATE_HOME"] = str(tmp_path_factory.mktemp("home"))


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings and scans."""
    folder = os.environ.get("FOVEATE_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("FOVEATE_DATA does not name the folder of real data")
    return Path(folder).resolve()


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def foveate(capsys):
    """Runs a command line in this process."""
    from foveate.cli.main import main

    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        if ended.value.__cause__:
            raise ended.value.__cause__
        return Outcome(ended.value.code, *capsys.readouterr())

    return run
