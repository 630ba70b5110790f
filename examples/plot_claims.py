"""Draw the example studies side by side, and print their detection probabilities and volumes.

for name in examples/*.toml; do gwodds study $name --out runs/$(basename $name .toml); done
python examples/plot_claims.py runs docs/claims.png
"""

import sys
from pathlib import Path

from matplotlib.figure import Figure

import gwodds
from gwodds import plots

PANELS = {
    "optimal_statistic": plots.volumes,
    "two_detectors": plots.volumes,
    "cheating": plots.differences,
    "cheating_exposed": plots.differences,
    "mixture": plots.roc,
    "bursty_noise": plots.roc,
}

runs, picture = map(Path, sys.argv[1:])
figure = Figure(figsize=(14, 11), layout="constrained")
for axes, (name, plot) in zip(figure.subplots(3, 2).flat, PANELS.items(), strict=True):
    study = gwodds.load_study(runs / name)
    plot(study, axes=axes).set_title(study.about["name"], loc="left")
    print(f"\n{name}: {study.headline}")
    for table, columns in [
        (study.detection, ["detection", "difference_error"]),
        (study.volumes, ["ratio", "ratio_error"]),
    ]:
        shown = table[table.question == study.main_question]
        if len(shown):
            print(shown.pivot(index="statistic", columns="member", values=columns).round(3))
figure.savefig(picture, dpi=75)
