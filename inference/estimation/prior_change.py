"""Two priors at a result's draws, and the checks that one can stand in for the other."""

from dataclasses import replace
from typing import Any

import numpy as np

from gwodds.inference.estimation.experiment import Experiment, Survey
from gwodds.inference.posterior import prior_descriptions
from gwodds.inference.program import read_model
from gwodds.inference.result import Result
from gwodds.inference.weights import Floats, resample
from gwodds.models.errors import InputError
from gwodds.models.network import Network, make_network

_PRIOR_DRAWS, _CORNERS = 2**14, 256
_COMPARED = 4  # signals


def stand_in_network(result: Result) -> Network:
    """The result's network but for its noise, which a result does not keep."""
    settings: Any = {
        name: float(result.tree.attrs[name])
        for name in ("duration", "f_min", "f_max", "reference_time", "window")
    }
    try:
        return make_network(
            np.asarray(result.tree["observed_data/detector"]).tolist(), psd="white", **settings
        )
    except InputError as error:
        raise InputError(
            f"The result's network cannot be rebuilt, so give it as `network`. {error}"
        ) from None


class PriorChange:
    """Refuses an `old` model that did not give the result, and a `new` one with other parameters."""

    def __init__(self, old: Experiment, new: Experiment, result: Result, network: Network) -> None:
        self.old, self.new, self._result, self._network = old, new, result, network
        self.programs = {each: read_model(each.model, network) for each in (old, new)}
        if network.reference_time != result.tree.attrs["reference_time"]:
            raise InputError("The network has another reference time than the result. Give the result's own.")
        own, recorded = self.descriptions(old), result.priors
        for name in own | recorded:
            if own.get(name) != recorded.get(name):
                raise InputError(
                    f"This model did not give the result: its prior on {name} is {own.get(name)}, and the "
                    f"result's is {recorded.get(name)}. Give the model with the priors that it had."
                )
        before, after = (
            {site.name: (site.shape, site.discrete) for site in each.layout.sites.values()}
            for each in (old, new)
        )
        if changed := [name for name in before | after if before.get(name) != after.get(name)]:
            raise InputError(
                f"Reweighting cannot add or fix a parameter, or make it discrete or continuous, as for "
                f"{', '.join(changed)}. Give it a narrow prior, or run infer with the new one."
            )
        samples = result.samples
        self.points = old.layout.points(samples)
        self._order = [column for name in new.layout.sites for column in old.layout.columns(name)]
        survey = old.survey(self.points)
        stale = [
            name
            for name, values in survey.values.items()
            if name in samples and not old.layout.agree(name, samples[name], values)
        ]
        # Rounding a GPS time can put a draw or two just outside its prior.
        if stale or np.isneginf(survey.log_prior).mean() > 1e-3:
            raise InputError(
                f"This model did not give the result: they differ in {', '.join(stale) or 'their support'}. "
                "Give the model with the priors that it had, and the data as `network`."
            )

    def descriptions(self, experiment: Experiment) -> dict[str, str]:
        program = self.programs[experiment]
        return prior_descriptions(
            program, program.describe(np.full((1, program.dimension), 0.5), self._network)
        )

    def log_ratio(self, points: Floats, network: Network | None = None) -> Floats:
        """Of the new prior to the old, before either is normalised; minus infinity if either is zero."""
        old = self._log_prior(self.old, self.old.survey(points, network=network))
        new = self._log_prior(self.new, self.new.survey(points[:, self._order], network=network))
        with np.errstate(invalid="ignore"):
            return np.where(np.isfinite(old), new - old, -np.inf)

    def reach(self, rng: np.random.Generator) -> tuple[float, list[str], Floats]:
        """The share of the new prior that the old rules out, by which sites, and its draws' `log_ratio`."""
        program = self.programs[self.new]
        units = rng.random((_PRIOR_DRAWS + _CORNERS, program.dimension))
        # Far tails have no weight among random draws, but show whether it reaches outside at all.
        units[_PRIOR_DRAWS:] = np.where(rng.random((_CORNERS, 1)) < 0.5, 1e-9, 1e-3)
        units[_PRIOR_DRAWS:] = np.abs(
            rng.integers(2, size=(_CORNERS, program.dimension)) - units[_PRIOR_DRAWS:]
        )
        described = program.describe(units, self._network)
        log_weights = sum(described.other_terms, np.zeros(len(units)))
        points = np.hstack([described.values[name].reshape(len(units), -1) for name in self.old.layout.sites])
        terms = self.old.survey(points).log_priors
        refused = {name: ~(term > -np.inf) & (log_weights > -np.inf) for name, term in terms.items()}
        drawn = resample(rng, log_weights[:_PRIOR_DRAWS], _PRIOR_DRAWS)
        share = float(np.any(list(refused.values()), axis=0)[drawn].mean())
        return share, [name for name, where in refused.items() if where.any()], self.log_ratio(points[drawn])

    def samples(self) -> dict[str, Any]:
        """The result's draws, with whatever the new model derives from them."""
        layout, values = self.new.layout, self.new.survey(self.points[:, self._order]).values
        derived = {name: each for name, each in values.items() if name not in layout.sites and each.size}
        gone = self.old.survey(self.points[:1]).values.keys() - values.keys()
        return {name: each for name, each in self._result.samples.items() if name not in gone} | {
            name: each + layout.origin(name) if layout.origin(name) else each
            for name, each in derived.items()
        }

    def require_no_noise(self) -> None:
        """The stand-in network will do only if the priors are the same under other noise."""
        whitening, points = self._network.whitening, self.points[:64]
        other = replace(
            self._network, whitening=whitening * np.linspace(2, 5, whitening.size).reshape(whitening.shape)
        )
        if not np.allclose(self.log_ratio(points), self.log_ratio(points, other)):
            raise InputError(
                "The priors depend on the noise, which a result does not keep. Give the data as `network`."
            )

    def require_same_signals(self) -> None:
        points = self.points[:_COMPARED]
        observed = {
            name: np.random.default_rng(0).normal(size=(2, *each.shape))
            for name, each in self.old.observed.items()
        }
        old, new = (
            self.old.log_likelihoods(points, observed),
            self.new.log_likelihoods(points[:, self._order], observed),
        )
        if not np.allclose(old, new, rtol=1e-6, atol=1e-6 * np.abs(old).max()):
            raise InputError(
                "The new model has another likelihood, and reweighting changes only the prior. Use infer."
            )

    def _log_prior(self, experiment: Experiment, survey: Survey) -> Floats:
        """With the factors that `log_normalisation` counts."""
        kept = [*experiment.layout.sites, *self.programs[experiment].other_terms]
        return survey._replace(log_priors={name: survey.log_priors[name] for name in kept}).log_prior
