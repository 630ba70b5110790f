"""What a search found."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from gwodds.inference.coincidence.background import Background, event_times
from gwodds.inference.coincidence.events import SEPARATION, Events
from gwodds.inference.coincidence.templates import Templates
from gwodds.results import FORMAT_VERSION
from gwodds.searches.efficiency import efficiency
from gwodds.searches.streams import Stream

MOST_CANDIDATES, _SUMMARISED, _SHOWN = 1000, 100, 5
_SPANS = {"years": 365.25 * 86400, "days": 86400.0, "hours": 3600.0, "s": 1.0}


@dataclass(frozen=True, eq=False, repr=False)
class SearchResult:
    """`candidates` and `injections` are tables. Rates are in Hz, and times GPS."""

    candidates: pd.DataFrame  # best first
    background: Background
    livetime: float  # seconds with two or more detectors
    injections: pd.DataFrame
    false_alarm_rates: Sequence[float]  # at which to give the efficiency
    about: dict[str, Any]
    notes: list[str]
    follow_ups: list[dict[str, Any]] = field(default_factory=list)  # of the first candidates

    @property
    def efficiencies(self) -> list[dict[str, Any]]:
        """At each of the `false_alarm_rates` that the slides reach."""
        thresholds = {rate: self.background.threshold(rate) for rate in self.false_alarm_rates}
        reached = {rate: value for rate, value in thresholds.items() if value is not None}
        return (
            [efficiency(self.injections, *pair) for pair in reached.items()] if len(self.injections) else []
        )

    @property
    def headline(self) -> str:
        if self.candidates.empty:
            return "There is no candidate."
        best, count = self.candidates.iloc[0], int(self.candidates.confident.sum())
        lead = f"{count} confident signal{'s' * (count > 1)}" if count else "No confident signal"
        return f"{lead}. The best candidate, at GPS {best.time:.3f}, has false alarms {rate_text(best)}."

    @property
    def extent(self) -> str:
        return (
            f"{duration_text(self.livetime)} searched, against {duration_text(self.background.seconds)} slid"
        )

    def summary(self) -> dict[str, Any]:
        """What ``summary.json`` holds."""
        rows = self.candidates.head(_SUMMARISED).to_dict("records")
        for row, found in zip(rows, self.follow_ups, strict=False):
            row["follow_up"] = found
        return {
            "format_version": FORMAT_VERSION,
            "candidates": rows,
            "livetime": self.livetime,
            "background": {"livetime": self.background.seconds, "events": round(self.background.louder[0])},
            "efficiency": self.efficiencies,
            "notes": self.notes,
            **self.about,
        }

    def report(self) -> str:
        """One self-contained HTML page."""
        from gwodds.searches.report import search_report  # matplotlib is slow to import

        return search_report(self)

    def best_rows(self, count: int) -> list[list[str]]:
        """A header, and then the first candidates, as text."""
        names, verdicts = self.about["detectors"], [verdict_text(found) for found in self.follow_ups]
        rows = [
            ["GPS time", "statistic", "false alarms", *(f"SNR {name}" for name in names), "Hz", "follow-up"]
        ]
        for index, row in self.candidates.head(count).iterrows():
            snrs = (row[f"snr_{name}"] for name in names)
            cells = ["off" if math.isnan(snr) else f"{snr:.1f}" if snr else "faint" for snr in snrs]
            remarks = " ".join([*verdicts[index : index + 1], row["flags"]]).strip()
            lead = [f"{row.time:.3f}", f"{row.statistic:.1f}", rate_text(row)]
            rows.append([*lead, *cells, f"{row.mean_frequency:.0f}", remarks])
        return rows

    def __repr__(self) -> str:
        rows = self.best_rows(_SHOWN)
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        table = ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows]
        found = [
            f"At one false alarm in {duration_text(1 / row['false_alarm_rate'])}, {row['found']:,} of "
            f"{row['injected']:,} injections are found"
            + ("." if math.isnan(row["snr_50"]) else f": half at SNR {row['snr_50']:.1f}.")
            for row in self.efficiencies
        ]
        return "\n".join([self.headline, f"{self.extent}.", *(["", *table] if len(rows) > 1 else []), *found])


def best_of(events: Events) -> Events:
    """The true coincidences, best first. An event at the edge of two chunks counts once."""
    events = events.where(events.slide == 0)
    events = events.where(np.argsort(-events.statistic)[:MOST_CANDIDATES])
    times = event_times(events)
    return events.where(~np.tril(np.abs(times - times[:, None]) < SEPARATION / 2, -1).any(axis=1))


def candidate_table(
    events: Events, background: Background, templates: Templates, streams: Sequence[Stream]
) -> pd.DataFrame:
    times, names = event_times(events), templates.network.names
    columns = {
        "time": times,
        "statistic": events.statistic,
        "false_alarm_rate": background.false_alarm_rate(events.statistic),
        "is_bound": background.count(events.statistic) == 0,
        "confident": np.isin(times, background.confident),
        **{f"snr_{name}": row for name, row in zip(names, events.snr, strict=True)},
        **{
            f"time_{n}": np.where(s > 0, t, np.nan)
            for n, s, t in zip(names, events.snr, events.times, strict=True)
        },
        "mean_frequency": templates.table.frequency[events.template],
        "flags": [
            " ".join(f"{s.site.name}:{flag}" for s in streams for flag in s.flags_at(t)) for t in times
        ],
    }
    shapes = pd.DataFrame([templates.each[index].parameters for index in events.template])
    shapes = shapes.rename(columns={name: f"template_{name}" for name in columns})
    return pd.concat([pd.DataFrame(columns), shapes], axis=1)


def duration_text(seconds: float) -> str:
    unit = next((unit for unit, size in _SPANS.items() if seconds >= 3 * size), "s")
    count = seconds / _SPANS[unit]
    return f"{count:,.0f} {unit}" if count >= 10 else f"{count:.1f} {unit}"


def rate_text(candidate: Any) -> str:
    return f"{'under ' * bool(candidate.is_bound)}1 in {duration_text(1 / candidate.false_alarm_rate)}"


def verdict_text(found: dict[str, Any]) -> str:
    return (
        "not analysed"
        if "error" in found
        else str(found["verdict"]) + " (not converged)" * (not found["converged"])
    )
