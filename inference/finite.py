"""List every setting of some sites that have finitely many values."""

from collections.abc import Iterable

import numpy as np

from gwodds.inference.branches import each_value
from gwodds.inference.program import Program
from gwodds.inference.weights import Floats
from gwodds.models.network import Network

MOST_SETTINGS = 4096


def settings_of(
    program: Program, network: Network, centre: Floats, columns: Iterable[int]
) -> tuple[Floats, Floats] | None:
    """A point of the unit cube for each setting of `columns`, and its prior probability.

    None if one of them is not a scalar site with finitely many values, or if there are too many settings.
    """
    finite = {program.sites[name].columns.start: name for name in program.provenance.steps}
    if not (wanted := set(columns)) <= set(finite):
        return None
    units, probabilities = centre[None].copy(), np.ones(1)
    for column in sorted(wanted):  # the model's order, so that a prior may depend on earlier sites
        units, probabilities = each_value(program, network, finite[column], units, probabilities)
        if len(units) > MOST_SETTINGS:
            return None
    return units, probabilities
