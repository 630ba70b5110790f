"""What follows from a model and data: evidence, posteriors and odds."""

from gwodds.inference.engine import NotConvergedWarning, infer
from gwodds.inference.odds import Odds, compare
from gwodds.inference.result import Result

__all__ = ["NotConvergedWarning", "Odds", "Result", "compare", "infer"]
