"""Run a hypothesis forwards."""

from collections import OrderedDict
from collections.abc import Collection, Iterator, Mapping
from copy import copy
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from gwodds.allowed_draws import MOST_ATTEMPTS, allowed_key, drawn_sites, meets, only_bounds
from gwodds.inference.approximants import compute_waves
from gwodds.inference.batching import rows_within
from gwodds.inference.checks import require_fit
from gwodds.inference.program import read_model
from gwodds.inference.slips import explaining_slips
from gwodds.inference.tracing import Supply
from gwodds.models.data import Data
from gwodds.models.errors import InputError
from gwodds.models.network import Network
from gwodds.models.noise import STRAIN, Model
from gwodds.models.priors import base_name, with_priors
from gwodds.models.times import times_as_gps, times_as_offsets

MAX_BYTES = 8 * 2**30
_BATCH_BINS, _LARGEST_BATCH = 2**17, 64  # smaller batches cost more in calls, and larger gain little


@dataclass(frozen=True, eq=False, repr=False)
class Simulation:
    """Trials of one hypothesis. Index it, or loop over it, for each trial's `Data`."""

    network: Network
    parameters: dict[str, NDArray[Any]]  # [trial]; times are GPS
    whitened: NDArray[np.complex128]  # [trial, detector, bin]
    snr: NDArray[np.float64]  # optimal, [trial, detector]

    @property
    def network_snr(self) -> NDArray[np.float64]:
        return np.asarray(np.linalg.norm(self.snr, axis=1))

    def truth(self, trial: int = 0) -> dict[str, Any]:
        return {name: values[trial].tolist() for name, values in self.parameters.items()}

    def __len__(self) -> int:
        return len(self.whitened)

    def __getitem__(self, trial: int) -> Data:
        return Data(self.network, self.whitened[trial])

    def __iter__(self) -> Iterator[Data]:
        return (self[trial] for trial in range(len(self)))

    def __repr__(self) -> str:
        return f"Simulation({len(self)} trials in {', '.join(self.network.names)})"


def simulate(
    model: Model,
    network: Network | Data,
    *,
    trials: int = 1,
    seed: int = 0,
    values: Mapping[str, Any] | None = None,
    noise: bool = True,
    first_trial: int = 0,
) -> Simulation:
    """Draw parameters from `model`'s prior, and strain from the model.

    Draws that break a `Constraint`, or a factor of 0 or -inf, are made again.

    Args:
        model: A NumPyro function of a network, with a ``"strain"`` site.
        network: A `Network`, for simulated noise; or `Data`, to add every trial's signal to that strain.
        trials: How many.
        seed: Trial i depends only on the seed and on i.
        values: Sites to hold at given values, or to draw from other priors. A time may be GPS.
        noise: False leaves the signal alone.
        first_trial: The number of the first trial, for making many in batches.
    """
    background = network.whitened if isinstance(network, Data) and noise else 0.0
    setup = network.network if isinstance(network, Data) else network
    most = MAX_BYTES // (16 * setup.whitening.size)
    if not 1 <= trials <= most:
        raise InputError(f"One call makes 1 to {most:,} trials of this size, not {trials}. See first_trial.")
    if not (0 <= seed < 2**63 and 0 <= first_trial <= 2**32 - trials):
        raise InputError("The seed and the first trial must be whole numbers from 0.")
    held = with_priors(model, times_as_offsets(values or {}, setup))
    simulator = Simulator(held, setup, noise=noise and not isinstance(network, Data), constrained=True)
    drawn = simulator(jax.random.key(seed), range(first_trial, first_trial + trials))
    drawn.whitened[:] += background
    return Simulation(setup, times_as_gps(drawn.parameters, setup), drawn.whitened, drawn.snr)


class Draws(NamedTuple):
    """What a `Simulator` makes, with a leading axis over trials."""

    parameters: dict[str, NDArray[Any]]  # in the model's order; times are seconds from the reference time
    whitened: NDArray[np.complex128]
    snr: NDArray[np.float64]
    log_priors: dict[str, NDArray[np.float64]]


class Simulator:
    """A model that is checked and compiled once, to be run forwards many times, from any thread.

    `log_priors_of` names sites, without their scopes, whose log prior density is wanted if they have one. It
    is that of the site alone, so a model with constraints is refused unless the caller is ready for a
    `constrained` one. With `rows`, that many trials are made at once, and their strain stays on the device.
    """

    def __init__(
        self,
        model: Model,
        network: Network,
        *,
        noise: bool = True,
        log_priors_of: Collection[str] = (),
        constrained: bool = False,
        rows: int | None = None,
    ) -> None:
        self.program = read_model(model, network)
        require_fit(self.program, network)
        if self.program.other_terms and not (constrained and only_bounds(self.program, network)):
            raise InputError(
                f"A simulation would ignore {', '.join(self.program.other_terms)}, which reshapes its prior. "
                "Write that into the priors, or fix sites with `values`."
            )
        self._network = jax.device_put(network)
        self._size = size = rows or rows_within(_BATCH_BINS, network.whitening.size, _LARGEST_BATCH)
        self._stays = rows is not None
        bounds = self.program.other_terms

        def run(network: Network, key: Array, first: Array, waves: Any = None) -> Any:
            def trial(number: Array, own: Any) -> Any:
                prior_key, noise_key = jax.random.split(jax.random.fold_in(key, number))
                prior_key = allowed_key(model, network, bounds, prior_key) if bounds else prior_key
                with (supply := Supply(own)):
                    sites = drawn_sites(model, network, prior_key)
                return (
                    _trial(sites, noise, log_priors_of, noise_key),
                    meets(sites, bounds),
                ), supply.arguments

            return jax.vmap(trial)(first + jnp.arange(size), waves)

        self._draws, self._arguments = (
            jax.jit(lambda *given: run(*given)[0]),
            jax.jit(lambda *given: run(*given)[1]),
        )

    @explaining_slips()
    def _batch(self, key: Array, first: int) -> Any:
        approximants, network = self.program.approximants, self._network
        arguments = jax.device_get(self._arguments(network, key, first)) if approximants else []
        waves = [
            compute_waves(*call, network.frequencies) for call in zip(approximants, arguments, strict=True)
        ]
        return self._draws(network, key, first, waves)

    def on(self, network: Network) -> "Simulator":
        """For a network of the same shape, such as at another time, with nothing compiled again."""
        moved = copy(self)
        moved._network = jax.device_put(network)
        return moved

    def __call__(self, key: Array, trials: range) -> Draws:
        # Trial i always has the same place in a batch of the same size, so not even its rounding varies.
        firsts = range(trials.start - trials.start % self._size, trials.stop, self._size)
        if self._stays and trials == range(firsts[0], firsts[0] + self._size):
            drawn, met = self._batch(key, trials.start)
            rest, met = jax.device_get((drawn._replace(whitened=None), met))
            drawn = rest._replace(whitened=drawn.whitened)
        else:
            drawn, met = self._joined(key, firsts, trials)
        if not met.all():
            raise InputError(
                f"None of {MOST_ATTEMPTS:,} draws met {', '.join(self.program.other_terms)}. "
                "Narrow the priors to what it allows."
            )
        if not (finite := np.isfinite(drawn.snr).all(axis=1)).all():
            row = int(np.argmin(finite))
            where = point_text({name: drawn.parameters[name][row] for name in self.program.sites})
            raise InputError(
                f"The model's signal is not finite in trial {trials[row]}{f', at {where}' * bool(where)}. "
                "`gwodds check` finds the cause."
            )
        return Draws(dict(drawn.parameters), *drawn[1:])

    def _joined(self, key: Array, firsts: range, trials: range) -> Any:
        columns: list[NDArray[Any]] = []
        for first in firsts:
            leaves, structure = jax.tree.flatten(jax.device_get(self._batch(key, first)))
            columns = columns or [np.empty((len(trials), *leaf.shape[1:]), leaf.dtype) for leaf in leaves]
            low, high = max(first, trials.start), min(first + self._size, trials.stop)
            for column, leaf in zip(columns, leaves, strict=True):
                column[low - trials.start : high - trials.start] = leaf[low - first : high - first]
        return jax.tree.unflatten(structure, columns)


def point_text(values: Mapping[str, Any]) -> str:
    """The scalar sites of one draw, for a message."""
    return ", ".join(f"{name}={value:.4g}" for name, value in values.items() if not np.ndim(value))


def _trial(sites: Any, noise: bool, log_priors_of: Collection[str], noise_key: Array) -> Any:
    # Drawn afresh, because the site's own value is old data if the model was conditioned.
    distribution = sites[STRAIN]["fn"]
    strain = distribution.sample(noise_key) if noise else distribution.mean
    sites = {**sites, STRAIN: {**sites[STRAIN], "value": strain}}
    parameters: Any = OrderedDict(  # JAX would sort a plain dict
        (name, site["value"])
        for name, site in sites.items()
        if site["type"] in ("sample", "deterministic") and name != STRAIN and jnp.size(site["value"])
    )
    log_priors = {
        name: site["fn"].log_prob(site["value"])
        for name, site in sites.items()
        if site["type"] == "sample" and base_name(name) in log_priors_of and not site["fn"].is_discrete
    }
    snr: Any = jnp.sqrt(jnp.sum(distribution.mean**2, axis=(1, 2)))
    whitened: Any = jax.lax.complex(strain[..., 0], strain[..., 1])
    return Draws(parameters, whitened, snr, log_priors)
