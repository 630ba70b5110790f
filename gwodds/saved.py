"""Finding saved results from what a user types: a file or a folder, perhaps with ``:LABEL``."""

import json
from pathlib import Path
from typing import Any

from gwodds.inference.odds import NOISE, Odds
from gwodds.io.files import PathLike, exists, reading
from gwodds.io.posterior_files import read_posterior
from gwodds.models.errors import InputError
from gwodds.output import SUMMARY
from gwodds.results import load_result, require_format
from gwodds.samples import Drawn


def load_odds(folder: PathLike) -> Odds:
    """The results that `analyze` left in a folder, with the prior odds that it used."""
    if not Path(folder, SUMMARY).exists() and (posteriors := sorted(Path(folder).glob("*.nc"))):
        raise InputError(f"{folder} has no {SUMMARY}. Finish its analysis, or give {posteriors[0]} itself.")
    models = _summary(Path(folder), "models", "an analysis", "analyze")
    with reading(Path(folder, SUMMARY), "an analysis's summary"):
        files = {name: Path(folder, Path(entry["file"]).name) for name, entry in dict(models).items()}
        weighed = [name for name, entry in models.items() if entry["probability"] is not None]
        prior_odds = {name: float(models[name]["prior_odds"]) for name in weighed if name != NOISE}
    return Odds({name: load_result(path) for name, path in files.items()}, prior_odds)


def split_label(text: str) -> tuple[Path, str | None]:
    """At the first colon that follows a path that exists: paths and labels may both hold colons."""
    cuts = (cut for cut, character in enumerate(text) if character == ":" and cut)
    cut = None if Path(text).exists() else next((cut for cut in cuts if Path(text[:cut]).exists()), None)
    return (Path(text), None) if cut is None else (Path(text[:cut]), text[cut + 1 :])


def find_posterior(text: str) -> Drawn:
    """A file's posterior; or, in an analysis's folder, the named model's or the most probable one's."""
    path, label = split_label(text)
    if not path.is_dir():
        return read_posterior(path, label)
    odds = load_odds(path)
    if label is None:
        probabilities, results = odds.probabilities, odds.results
        label = max(results, key=lambda name: (results[name].kind != "noise", probabilities.get(name, 0)))
    if label not in odds.results:
        raise InputError(f"{path} has no model {label!r}. It has: {', '.join(odds.results)}.")
    return odds.results[label]


def simulated_truth(text: str) -> dict[str, Any]:
    """The true values in a folder from ``gwodds simulate``. ``FOLDER:3`` names a trial, from 0."""
    folder, label = split_label(text)
    trials = _summary(folder, "trials", "a simulation", "simulate")
    if not (label.isdecimal() and int(label) < len(trials) if label else len(trials) == 1):
        raise InputError(f"{folder} holds trials 0 to {len(trials) - 1}. Choose one, as in {folder}:0.")
    with reading(folder / SUMMARY, "a simulation's summary"):
        return dict(trials[int(label or 0)]["parameters"])


def _summary(folder: Path, key: str, what: str, command: str) -> Any:
    if not exists(folder / SUMMARY):
        raise InputError(f"{folder} has no {SUMMARY}. Give a folder that gwodds {command} wrote.")
    with reading(folder / SUMMARY, "JSON"):
        summary = json.loads((folder / SUMMARY).read_text(encoding="utf-8"))
        if key not in summary or not summary[key] or "statistics" in summary:
            raise InputError(f"{folder} is not the folder of {what}. Give one that gwodds {command} wrote.")
        require_format(summary, folder / SUMMARY)
        return summary[key]
