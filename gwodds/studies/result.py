"""A finished study: its trials, and all that follows from them."""

import json
from typing import Any

import numpy as np
import xarray as xr


class StudyResult:
    def __init__(self, tree: xr.DataTree) -> None:
        self.tree = tree
        self.about: dict[str, Any] = json.loads(tree.attrs["about"])

    def summary(self) -> dict[str, Any]:
        """Plain data for summary.json."""
        curves = {}
        for name, noise in self.tree["noise/statistics"].data_vars.items():
            signal = self.tree["signal/statistics"][str(name)].to_numpy()
            false_alarm = np.geomspace(min(10 / noise.size, 0.5), 1, 20)
            thresholds = np.quantile(noise.to_numpy(), 1 - false_alarm, method="higher")
            detection = [float(np.mean(signal >= threshold)) for threshold in thresholds]
            curves[str(name)] = {"false_alarm": false_alarm.tolist(), "detection": detection}
        return {"statistics": curves}
