"""The manual's code runs."""

import re
from pathlib import Path

import pytest

import gwodds

DOCS = Path(__file__).parents[1] / "docs"


def run_blocks(page):
    names = {}
    for block in re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL):
        exec(block, names)
    return names


def test_the_populations_page_runs():
    assert isinstance(run_blocks("populations.md")["bounce"], gwodds.models.Waveform)


@pytest.mark.parametrize(("page", "printed"), [("models.md", "chirplet: ln B"), ("python.md", "frequency")])
def test_the_python_blocks_run_in_order(page, printed, capsys):
    names = run_blocks(page)
    output = capsys.readouterr().out
    assert printed in output
    assert "collapsed" in output
    assert isinstance(names["data"], gwodds.Data)
