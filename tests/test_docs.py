"""The manual stays true: its examples run, and it names every command and option."""

import re
from pathlib import Path

import pytest

from foveate.cli.main import NAMES, main

DOCS = Path(__file__).parent.parent / "docs"


def test_api_examples_run(tmp_path, monkeypatch):
    examples = re.findall(r"```python\n(.*?)```", (DOCS / "api.md").read_text("utf-8"), re.S)
    monkeypatch.chdir(tmp_path)
    exec("\n".join(examples), {})
    assert (tmp_path / "head.foveate").exists()


@pytest.mark.parametrize("name", NAMES)
def test_command_page_names_every_option(name, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    with pytest.raises(SystemExit):
        main([name, "--help"])
    section = (DOCS / "commands.md").read_text("utf-8").split(f"\n## {name}\n")[1].split("\n## ")[0]
    option = re.compile(r"--[a-z][a-z0-9-]*")
    assert set(option.findall(section)) == set(option.findall(capsys.readouterr().out)) - {"--help"}
