"""The manual's code runs, and says what the manual claims."""

import re
from pathlib import Path

import numpy as np
import pytest

import gwodds
from gwodds.inference.program import read_model
from gwodds.models import MODELS, Spectrum, gaussian_burst, gaussian_noise

DOCS = Path(__file__).parents[2] / "docs"
PAGES = {path.name: path.read_text(encoding="utf-8") for path in sorted(DOCS.glob("*.md"))}
BLOCKS = {page: re.findall(r"```python\n(.*?)```", text, re.DOTALL) for page, text in PAGES.items()}
PRINTED = {
    "estimators.md": "90%: [3.35515, 6.64485]",
    "gaussian-bursts.md": "exact",
    "python.md": "collapsed",
}
#: Models that a page defines and does not run, and a site of each.
DEFINED = {
    "bilby.md": {"ported": "bandwidth"},
    "binaries.md": dict.fromkeys(("spun_up", "cheaper", "light_black_holes", "uncertain"), "chirp_mass"),
    "glitches.md": {"on_a_blip": "glitch.L1.frequency", "robust": "degrees_of_freedom"},
    "models.md": {"either": "ring.frequency", "in_bad_weather": "H1.present"},
    "wavelets.md": {"chirplets": "sweep"},
    "writing.md": {"chirplet": "sweep", "bounce": "tau", "tabulated": "hrss"},
}


def strain_files():
    strains = next(gwodds.simulate_strain(gaussian_noise, "H1,L1")).strains
    gwodds.write_strain(strains["H1"], "H-H1_LOSC_4_V2-1126259446-32.hdf5")
    gwodds.write_strain(strains["L1"], "L1.txt.gz")
    design = Spectrum.design("L1")
    np.savetxt("psds.dat", np.column_stack([design.frequencies, design.psd, design.psd]), header="f H1 L1")


def finished_study():
    network = gwodds.make_network("H1,L1", duration=0.5, f_max=256, window=0.02)
    study = gwodds.Study(gwodds.with_priors(gaussian_burst, hrss=4e-23), network, older=["energy"])
    study.run(trials=4000, out="run", report=False)


#: What a page takes to be on disk already.
FILES = {"data.md": strain_files, "study-results.md": finished_study}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_blocks(page):
    names = {}
    for block in BLOCKS[page]:
        exec(block, names)
    return names


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCKS[page] and page != "tutorial.md"])
def test_the_python_blocks_of_a_page_run_in_order(page, capsys):
    FILES.get(page, lambda: None)()
    names = run_blocks(page)
    assert PRINTED.get(page, "") in capsys.readouterr().out
    for name, site in DEFINED.get(page, {}).items():
        assert site in read_model(names[name], gwodds.make_network()).sites


def test_the_tutorial_recovers_a_new_burst_on_the_fast_route_in_under_30_lines(capsys):
    assert "".join(BLOCKS["tutorial.md"]).count("\n") < 30
    names, printed = run_blocks("tutorial.md"), capsys.readouterr().out
    assert "No faults found" in printed
    assert "Warnings" not in printed
    result, truth = names["result"], names["fake"].truth()
    assert (result.method, result.converged) == ("collapsed", True)
    assert result.log_bayes_factor > names["rival"].log_bayes_factor + 20
    for name, prior_width in {"frequency": 150, "rate": 4000, "delay": 0.04}.items():
        draws = result.samples[name]
        assert abs(draws.mean() - truth[name]) < 4 * draws.std()
        assert draws.std() < prior_width / 5  # the prior's own is 0.29 of its width
    assert Path("corner.png").exists()


def test_every_shipped_model_is_in_the_manual():
    assert [name for name in MODELS if f"`{name}`" not in PAGES["models.md"]] == []


def test_the_list_of_known_faults_names_tests_that_exist():
    root = DOCS.parent
    files = [*root.glob("tests/**/test_*.py"), *root.glob("benchmarks/validations/test_*.py")]
    defined = {name for file in files for name in re.findall(r"def (test_\w+)", file.read_text("utf-8"))}
    named = re.findall(r"`(test_\w+)`", (root / "tests/FAULTS.md").read_text("utf-8"))
    assert named
    assert [name for name in named if name not in defined] == []
