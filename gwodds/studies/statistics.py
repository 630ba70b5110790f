"""Every statistic of a study, built once and then measured on batches of trials."""

import math
from collections.abc import Callable, Mapping
from threading import Lock
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from gwodds.inference.detection.bayes_factor import BayesFactor
from gwodds.inference.detection.matched_bank import MatchedFilterBank
from gwodds.inference.detection.older import OLDER, OlderStatistics
from gwodds.inference.slips import first_line, require_one_argument
from gwodds.inference.weights import Floats
from gwodds.model_text import naming, require_known, users_fault
from gwodds.models import Data, InputError, Model
from gwodds.studies.real_strain import RealNoise

if TYPE_CHECKING:
    from gwodds.studies.study import Study

OWN_BANK = "matched_filter"
_RESERVED = ("optimal", "bayes_factor", "trial", OWN_BANK, *OLDER)
_ONE_AT_A_TIME = Lock()  # a user's function need not be safe in threads, and NumPyro's handlers are not


def label(model: Callable[..., Any]) -> str:
    return getattr(getattr(model, "func", model), "__name__", type(model).__name__)


def other_hypotheses(study: "Study") -> dict[str, dict[str, Any]]:
    """The arguments of each further Bayes factor."""
    defaults = {"signal": study.signal, "noise": study.noise, "signal_in_noise": True}
    others = {}
    for name, given in study.bayes_factors.items():
        others[name] = defaults | (dict(given) if isinstance(given, Mapping) else {"signal": given})
        with naming(f"statistics.bayes_factors.{name}"):
            require_known(others[name], defaults, "key")
    return others


class Statistics:
    def __init__(self, study: "Study") -> None:
        self._network = network = study.setup
        self._functions = dict(study.functions)
        self.descriptions: dict[str, str] = {}
        self.notes: list[str] = []

        self.older = None
        if study.older is None or len(study.older):
            with naming("statistics.older" + " or statistics.box" * (study.box is not None)):
                self.older = OlderStatistics(
                    study.signal, network, study.older, box=study.box, noise=study.noise
                )
            self.notes += self.older.notes

        main = "bayes_factor" if isinstance(study.network, RealNoise) else "optimal"
        self._bayes_factors: dict[str, BayesFactor] = {}
        with naming("signal"):
            self._add_bayes_factor(main, study.signal, study.noise, True)
        for name, arguments in other_hypotheses(study).items():
            with naming(f"statistics.bayes_factors.{name}"):
                self._add_bayes_factor(name, **arguments)

        self._banks: dict[str, MatchedFilterBank] = {}
        try:
            if study.matched_filter is not False:
                self._add_bank(OWN_BANK, study.signal)
        except InputError as error:
            if study.matched_filter:
                raise InputError(f"statistics.matched_filter: {error}") from None
            self.notes.append(f"There is no matched-filter bank. {error}")
        for name, model in study.matched_filters.items():
            with naming(f"statistics.matched_filters.{name}"):
                self._add_bank(name, model)

        self.descriptions |= self.older.descriptions if self.older else {}
        self.descriptions |= {name: f"Your function {label(own)}" for name, own in self._functions.items()}
        self.names = list(self.descriptions)
        self.routes = {name: factor.route for name, factor in self._bayes_factors.items()}
        self.takes_groups = not self._functions and all(f.takes_groups for f in self._bayes_factors.values())

    def __call__(
        self, whitened: NDArray[np.complex128], group: str, trials: range, rows: int = 1
    ) -> dict[str, Floats]:
        """Each trial's values, as ``statistics/NAME``, and its Bayes factors' errors, as ``errors/NAME``."""
        values, errors = {}, {}
        for name in self._functions:  # first, since they are the likeliest to fail
            own = zip(trials, np.asarray(whitened), strict=True)
            with _ONE_AT_A_TIME:
                values[name] = np.array([self._apply(name, row, f"{group} trial {i}") for i, row in own])
        for name, factor in self._bayes_factors.items():
            values[name], errors[name] = factor(whitened, rows)
        values |= {name: bank(whitened, rows) for name, bank in self._banks.items()}
        values |= self.older(whitened) if self.older else {}
        for name, column in values.items():
            if (undefined := np.flatnonzero(np.isnan(column))).size:
                raise InputError(f"The statistic {name} is NaN in {group} trial {trials[int(undefined[0])]}.")
        return {f"statistics/{name}": np.asarray(values[name], float) for name in self.names} | {
            f"errors/{name}": np.asarray(error, float) for name, error in errors.items()
        }

    def _add_bayes_factor(self, name: str, signal: Model, noise: Model, signal_in_noise: bool) -> None:
        self._bayes_factors[name] = BayesFactor(signal, self._network, noise, signal_in_noise=signal_in_noise)
        approximation = "" if signal_in_noise else ", with no glitch beside a signal"
        self.descriptions[name] = f"ln B of {label(signal)} against {label(noise)}{approximation}"

    def _add_bank(self, name: str, signal: Model) -> None:
        self._banks[name] = MatchedFilterBank(signal, self._network)
        self.descriptions[name] = f"The largest network SNR in a bank over {label(signal)}"

    def _apply(self, name: str, whitened: NDArray[np.complex128], trial: str) -> float:
        place = f"statistics.functions.{name}"
        try:
            value = self._functions[name](Data(self._network, whitened.copy()))  # it may write to its data
        except Exception as error:
            raise InputError(
                f"{place} fails in {trial}: {users_fault(error) or first_line(error)}"
            ) from error
        if (number := np.asarray(value)).ndim or number.dtype.kind not in "fiub":
            given = f"an array of shape {number.shape}" if number.ndim else f"{value!r:.60}"
            raise InputError(f"{place} must return one real number, but in {trial} it returns {given}.")
        if math.isnan(number):
            raise InputError(f"{place} is NaN in {trial}. To reject a trial, return -inf.")
        return float(number)


def check_names(study: "Study") -> None:
    with naming("statistics.older"):
        if isinstance(study.older, str):
            raise InputError(f"give a list of names, such as [{study.older!r}].")
        require_known(study.older or (), OLDER, "statistic")
    taken = set(_RESERVED)
    for kind in ("bayes_factors", "matched_filters", "functions"):
        if not isinstance(named := getattr(study, kind), Mapping):
            raise InputError(f"Give {kind} by name, as a mapping.")
        for name, item in named.items():
            with naming(f"statistics.{kind}.{name}"):
                if not str(name).replace("-", "_").isidentifier():
                    raise InputError("a name is made of letters, digits, _ and -, and starts with a letter.")
                if name in taken:
                    raise InputError("that name is taken. Choose another.")
                if kind == "functions":
                    require_one_argument(item, label(item), "a trial's data")
            taken.add(name)
