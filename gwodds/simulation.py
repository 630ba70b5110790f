"""Run a hypothesis forwards."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from jax import Array
from numpy.typing import NDArray

from gwodds.inference.batching import in_batches
from gwodds.inference.checks import require_fit
from gwodds.inference.program import read_model
from gwodds.models.data import Data
from gwodds.models.errors import InputError
from gwodds.models.network import Network
from gwodds.models.noise import STRAIN, Model
from gwodds.models.priors import with_priors
from gwodds.models.times import times_as_gps, times_as_offsets

MAX_BYTES = 8 * 2**30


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
    draw_noise = noise and not isinstance(network, Data)
    setup = network.network if isinstance(network, Data) else network
    most = MAX_BYTES // (16 * setup.whitening.size)
    if not 1 <= trials <= most:
        raise InputError(f"One call makes 1 to {most:,} trials of this size, not {trials}. See first_trial.")
    if not (0 <= seed < 2**63 and 0 <= first_trial <= 2**32 - trials):
        raise InputError("The seed and the first trial must be whole numbers from 0.")
    held = with_priors(model, times_as_offsets(values or {}, setup))

    program = read_model(held, setup)
    require_fit(program, setup)
    if program.other_terms:
        raise InputError(
            f"A simulation would ignore {', '.join(program.other_terms)}, which reshapes its prior. "
            "Write that into the priors, or fix sites with `values`."
        )

    def trial(network: Network, key: Array) -> tuple[dict[str, Array], Array, Array]:
        prior_key, noise_key = jax.random.split(key)
        sites = numpyro.handlers.trace(numpyro.handlers.seed(held, prior_key)).get_trace(network)
        # Drawn afresh, because the site's own value is old data if the model was conditioned.
        distribution = sites.pop(STRAIN)["fn"]
        strain = distribution.sample(noise_key) if draw_noise else distribution.mean
        drawn = {
            name: site["value"] for name, site in sites.items() if site["type"] in ("sample", "deterministic")
        }
        snr = jnp.sqrt(jnp.sum(distribution.mean**2, axis=(1, 2)))
        return (
            {name: value for name, value in drawn.items() if jnp.size(value)},
            strain[..., 0] + 1j * strain[..., 1],
            snr,
        )

    @jax.jit
    def batch(network: Network, key: Array, numbers: Array) -> Any:
        return jax.lax.map(lambda number: trial(network, jax.random.fold_in(key, number)), numbers)

    numbers = np.arange(first_trial, first_trial + trials)
    size = 1 if trials < 8 else 8
    parameters, whitened, snr = in_batches(
        lambda some: batch(setup, jax.random.key(seed), some), size, numbers
    )
    if not np.isfinite(snr).all():
        raise InputError(
            f"The model's signal is not finite in trial {numbers[~np.isfinite(snr).all(axis=1)][0]}."
        )
    whitened += background
    return Simulation(setup, times_as_gps(parameters, setup), whitened, snr)
