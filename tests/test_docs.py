"""The manual's code runs."""

import re
from pathlib import Path

import pytest

import gwodds
from gwodds.inference.program import read_model

DOCS = Path(__file__).parents[1] / "docs"


def run_blocks(page):
    names = {}
    for block in re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL):
        exec(block, names)
    return names


def test_the_gaussian_bursts_page_runs(capsys):
    run_blocks("gaussian-bursts.md")
    assert "exact" in capsys.readouterr().out


def test_the_populations_page_runs():
    assert isinstance(run_blocks("populations.md")["bounce"], gwodds.models.Waveform)


def test_the_statistics_page_runs():
    assert run_blocks("statistics.md")["values"]["soft_constraint"].shape == (4,)


def test_the_binaries_page_runs():
    names = run_blocks("binaries.md")
    for name in ("spun_up", "cheaper", "light_black_holes", "uncertain"):
        assert "chirp_mass" in read_model(names[name], gwodds.make_network()).sites


def test_the_estimators_page_runs(capsys):
    run_blocks("estimators.md")
    assert "90%: [3.35515, 6.64485]" in capsys.readouterr().out


@pytest.mark.parametrize(("page", "printed"), [("models.md", "chirplet: ln B"), ("python.md", "frequency")])
def test_the_python_blocks_run_in_order(page, printed, capsys):
    names = run_blocks(page)
    output = capsys.readouterr().out
    assert printed in output
    assert "collapsed" in output
    assert isinstance(names["data"], gwodds.Data)
