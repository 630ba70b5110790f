"""A study's trials as plain arrays, read one variable at a time so that memory stays small."""

import json
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from gwodds.inference.detection.tails import Background, Indices
from gwodds.inference.weights import Floats
from gwodds.models.errors import InputError
from gwodds.studies.questions import Questions

EVERYONE = "(all)"  # stands for the whole population wherever a member could be named
_BAYES_FACTORS = ("optimal", "bayes_factor")


class FinishedTrials:
    def __init__(self, tree: xr.DataTree, questions: Questions | None = None) -> None:
        if "about" not in tree.attrs or not {"/noise/statistics", "/signal/statistics"} <= set(tree.groups):
            raise InputError("This is not a study's tree of trials: it needs noise and signal statistics.")
        self.tree = tree
        self.about: dict[str, Any] = json.loads(tree.attrs["about"])
        self.asked = questions or Questions(**self.about.get("questions") or {})
        names = [str(name) for name in tree["noise/statistics"].data_vars]
        self.sizes = {
            group: tree[f"{group}/statistics"].sizes.get("trial", 0)
            for group in ("noise", "signal", "excess")
            if group in tree.children
        }
        if not (names and self.sizes["noise"] and self.sizes["signal"]):
            raise InputError("A study needs at least one statistic, one noise trial and one signal trial.")
        self.bayes_factor = next((name for name in _BAYES_FACTORS if name in names), None)
        self.reference = self.bayes_factor or names[0]
        self.names = tuple(dict.fromkeys([self.reference, *names]))
        self.is_optimal = bool(self.about["optimal"] and self.bayes_factor)

    def read(self, group: str, child: str, name: str) -> Floats | None:
        if not self.has(group, child, name):
            return None
        # Indexing first keeps xarray from holding on to what it reads from a file.
        return np.asarray(self.tree[group].children[child].data_vars[name][:], dtype=np.float64)

    def has(self, group: str, child: str, name: str) -> bool:
        return child in self.tree[group].children and name in self.tree[f"{group}/{child}"].data_vars

    def statistic(self, name: str, groups: int = 2) -> Floats:
        """Its values, pooled over the first few groups."""
        if name not in self.names:
            raise InputError(f"The study has no statistic {name!r}. It has: {', '.join(self.names)}.")
        values = self._pooled("statistics", name, groups)
        if undefined := int(np.isnan(values).sum()):
            raise InputError(
                f"The statistic {name!r} is NaN in {undefined} trials. To reject a trial, return -inf."
            )
        return values

    def error(self, groups: int = 2) -> Floats:
        """The stated error of the Bayes factor, pooled."""
        if self.has("noise", "errors", self.reference):
            return self._pooled("errors", self.reference, groups)
        return np.zeros(sum(list(self.sizes.values())[:groups]))

    def frame(self, group: str) -> pd.DataFrame:
        if group not in self.sizes:
            raise InputError(f"The study has no {group!r} trials. It has: {', '.join(self.sizes)}.")
        columns: dict[str, Any] = {}
        for child in ("statistics", "errors", "derived", "parameters", "weights"):
            node = self.tree[group].children.get(child)
            for name, variable in node.data_vars.items() if node is not None else ():
                label = f"{name}_error" if child == "errors" else str(name)
                if label in self.names and child != "statistics":
                    label = f"{child}.{label}"
                if variable.ndim == 1:
                    columns.setdefault(label, variable[:].to_numpy())
        return pd.DataFrame(columns).rename_axis("trial")

    def counted(self) -> Background:
        # Given the strain, trials are independent: each has its own random times.
        stretches = None if self.asked.this_strain_only else self.about.get("independent_stretches")
        return Background.counted(self.sizes["noise"], self.sizes["signal"], stretches)

    def weighted(self) -> Background:
        groups = len(self.sizes)
        ratios = [self.statistic(self.reference, groups)]
        if "excess" in self.sizes:
            ratios.append(self._pooled("weights", "excess_log_ratio", groups))
        return Background.weighted(list(self.sizes.values()), ratios, self.error(groups))

    @cached_property
    def components(self) -> Indices:
        """Which member of a mixture each signal trial holds; 0 if the population is no mixture."""
        component = self.read("signal", "parameters", "component") if self.about.get("members") else None
        return np.zeros(self.sizes["signal"], np.intp) if component is None else component.astype(np.intp)

    @cached_property
    def members(self) -> dict[str, Indices]:
        """The signal trials of the whole population, and of each member that has any."""
        named = enumerate(self.about.get("members") or ())
        parts = {name: np.flatnonzero(self.components == index) for index, name in named}
        return {EVERYONE: np.arange(self.sizes["signal"])} | {n: t for n, t in parts.items() if len(t)}

    def _pooled(self, child: str, name: str, groups: int) -> Floats:
        parts = []
        for group in list(self.sizes)[:groups]:
            if (part := self.read(group, child, name)) is None:
                raise InputError(f"The study's trials lack {group}/{child}/{name}.")
            parts.append(part)
        return np.concatenate(parts)
