"""Whether two posteriors agree, parameter by parameter."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from gwodds.columns import Column, columns_of, main_parameters, named_columns, origin_of
from gwodds.inference.estimation.divergence import jensen_shannon
from gwodds.inference.result import Interval
from gwodds.inference.tables import interval_texts
from gwodds.model_text import naming
from gwodds.models.errors import InputError
from gwodds.models.times import is_time
from gwodds.parameter_choice import in_reading_order
from gwodds.samples import Drawn


def divergences(one: Drawn, other: Drawn, parameters: Sequence[str] | None = None) -> pd.DataFrame:
    """The Jensen-Shannon divergence of each marginal, in nats, on 30 bins that share `one` equally.

    ``noise_floor`` is what the finite numbers of draws give on average. A parameter ``differs`` if it is
    above that by 0.005 nat and by three standard deviations.

    Args:
        one: A result, or what `read_posterior` gives.
        other: The same.
        parameters: By default, all that the two share and that vary in either.
    """
    first, second = (columns_of(each, reference_time=origin_of(one)) for each in (one, other))
    shared = {
        name: column
        for name, column in first.items()
        if column.is_measured and not column.in_slot and name in second and second[name].is_measured
    }
    if parameters is None:
        names = [name for name in in_reading_order(shared) if first[name].varies or second[name].varies]
    else:
        with naming(f"Of what {one.model} and {other.model} share"):
            names = named_columns(parameters, shared)
    if not names:
        raise InputError(
            f"{one.model} and {other.model} share no parameter that varies. The first has "
            f"{', '.join(first) or 'none'}; the second has {', '.join(second) or 'none'}."
        )
    rows = {}
    for name in names:
        ours, theirs = first[name], second[name]
        found = jensen_shannon(ours.present, theirs.present, _size(ours, one.ess), _size(theirs, other.ess))
        rows[name] = found.value, found.noise_floor, found.differs
    columns = ["divergence", "noise_floor", "differs"]
    return pd.DataFrame.from_dict(rows, orient="index", columns=columns).rename_axis("parameter")


def _size(column: Column, ess: float) -> float:
    """Resampling repeats draws, and some samplers take a parameter from a short table."""
    repeats = np.unique(column.present, return_counts=True)[1]
    if column.discrete or len(repeats) <= 30:
        return ess * column.share
    return min(ess * column.share, float(repeats.sum() ** 2 / (repeats @ repeats)))


def summarize_comparison(named: Mapping[str, Drawn], parameters: Sequence[str] | None) -> dict[str, Any]:
    """Each posterior's intervals, and each later one's divergences from the first, as plain data."""
    first, *others = named
    found = {name: divergences(named[first], named[name], parameters).to_dict("index") for name in others}
    shared = dict.fromkeys(parameter for table in found.values() for parameter in table)
    posteriors = {}
    for name, result in named.items():
        columns = columns_of(result, reference_time=0.0)
        measured = [label for label in shared if label in columns and columns[label].is_measured]
        posteriors[name] = {
            "model": result.model,
            "ess": result.ess,
            "converged": result.converged,
            "log_bayes_factor": result.log_bayes_factor,
            "parameters": {label: columns[label].interval._asdict() for label in measured},
            "unmatched": [] if parameters else [p for p in main_parameters(columns) if p not in shared],
        }
    return {"posteriors": posteriors, "divergences": found}


def describe_comparison(summary: Mapping[str, Any]) -> str:
    """`summarize_comparison` as tables of text."""
    posteriors, lines = summary["posteriors"], []
    numbers = {name: number for number, name in enumerate(posteriors, 1)}
    for name, about in posteriors.items():
        facts = [about["model"], f"{about['ess']:,.0f} draws"]
        facts += [f"ln B {value:.2f}" for value in [about["log_bayes_factor"]] if np.isfinite(value)]
        lines.append(
            f"{numbers[name]}: {name} ({', '.join(facts)}){'' if about['converged'] else ' NOT CONVERGED'}"
        )
        lines += [f"   not compared: {', '.join(about['unmatched'])}"] * bool(about["unmatched"])
    first = next(iter(posteriors))
    for name, found in summary["divergences"].items():
        rows = [["", "1: median [5%, 95%]", f"{numbers[name]}: median [5%, 95%]", "JS [nat]", "floor", ""]]
        for label, row in found.items():
            intervals = np.array(
                [Interval(**posteriors[each]["parameters"][label]) for each in (first, name)]
            )
            origin = int(intervals.min()) if is_time(label) else 0  # GPS times would fill the line
            texts = ["{} [{}, {}]".format(*interval_texts(Interval(*each))) for each in intervals - origin]
            measures = [f"{row[key]:.4f}" for key in ("divergence", "noise_floor")]
            rows.append(
                [f"{label} - {origin}" if origin else label, *texts, *measures, "differs" * row["differs"]]
            )
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines += ["", *("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows)]
        differing = sum(row["differs"] for row in found.values())
        lines.append(f"Beyond the noise floor: {differing} of {len(found)} parameters.")
    return "\n".join(lines)
