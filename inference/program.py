"""A NumPyro model, read once into a pure function of the unit cube, with what depends on what."""

import hashlib
import math
from collections import OrderedDict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax import Array
from jax.interpreters.partial_eval import dce_jaxpr
from numpy.typing import NDArray
from numpyro.ops.provenance import eval_provenance
from numpyro.primitives import Messenger

from gwodds.inference.batching import in_batches
from gwodds.inference.unit_cube import cumulative_probability, discrete_table, quantile
from gwodds.models.errors import InputError
from gwodds.models.network import Network
from gwodds.models.noise import STRAIN, GaussianStrain, Model
from gwodds.models.precision import require_double_precision
from gwodds.models.signal import Signal

_KEPT_PROGRAMS = 32


@dataclass(frozen=True)
class Site:
    """A latent site, and the columns of the unit cube that give its value."""

    name: str
    shape: tuple[int, ...]
    columns: range
    discrete: bool
    prior: str


class Run(NamedTuple):
    """Everything that one run of the model yields. XLA computes only what a caller goes on to use."""

    values: dict[str, Array]  # latent and deterministic sites
    signal: Signal | None  # None unless the noise is `gaussian_noise`
    whitened: Array  # the strain site's mean, complex [detector, bin]; NaN if it has none
    log_likelihood: Array  # of the strain, against Gaussian noise, from the site's own log_prob
    other_terms: dict[str, Array]  # log_prob of the other observed sites and factors
    cdf: dict[str, Array]  # of scalar continuous sites, at the query
    settings: dict[str, dict[str, Array]]  # the arguments of each latent site's prior
    steps: dict[str, Array]  # of scalar discrete sites: cumulative probability at each value


class _FromUnitCube(Messenger):  # type: ignore[misc]
    def __init__(self, unit_of: Callable[[str, tuple[int, ...]], Array], strain: Array) -> None:
        super().__init__()
        self.unit_of, self.strain = unit_of, strain
        self.messages: dict[str, dict[str, Any]] = {}
        self.latent: list[str] = []

    def process_message(self, msg: dict[str, Any]) -> None:
        if msg["type"] not in ("sample", "deterministic"):
            return
        name = msg["name"]
        if name in self.messages:
            raise InputError(f"The model has two sites named {name!r}. Put one inside `with scope(...)`.")
        self.messages[name] = msg
        if name == STRAIN:
            msg.update(value=self.strain, is_observed=True)
        elif msg["value"] is None:
            self.latent.append(name)
            unit = self.unit_of(name, msg["fn"].shape(msg["kwargs"].get("sample_shape", ())))
            try:
                msg["value"] = quantile(msg["fn"], unit)
            except InputError as error:
                raise InputError(f"Site {name!r}: {error}") from None


def _run(model: Model, handler: _FromUnitCube, network: Network, query: Array) -> Run:
    with numpyro.validation_enabled(False), handler:
        model(network)
    sites = dict(handler.messages)
    if STRAIN not in sites:
        raise InputError("The model has no 'strain' site. End it with gaussian_noise(network, signal).")
    strain = sites.pop(STRAIN)
    noise = strain["fn"]
    if noise.shape() != handler.strain.shape:
        raise InputError(
            f"The 'strain' site has shape {noise.shape()}; the data have {handler.strain.shape}."
        )
    try:
        mean = noise.mean[..., 0] + 1j * noise.mean[..., 1]
    except NotImplementedError:
        mean = jnp.full(network.whitening.shape, jnp.nan, complex)
    priors = {name: sites[name]["fn"] for name in handler.latent}
    cdfs = {name: cumulative_probability(prior, query) for name, prior in priors.items()}
    observed = {name: site for name, site in sites.items() if site.get("is_observed")}
    return Run(
        values={name: jnp.asarray(site["value"]) for name, site in sites.items() if jnp.size(site["value"])},
        signal=noise.signal if type(noise) is GaussianStrain and strain["scale"] is None else None,
        whitened=mean,
        log_likelihood=_log_prob(strain) - GaussianStrain(network, Signal()).log_prob(handler.strain),
        other_terms={name: _log_prob(site) for name, site in observed.items()},
        cdf={name: cdf for name, cdf in cdfs.items() if cdf is not None},
        settings={name: _settings(prior) for name, prior in priors.items()},
        steps={
            name: discrete_table(prior)[1]
            for name, prior in priors.items()
            if prior.has_enumerate_support and not prior.shape()
        },
    )


def _settings(prior: Any) -> dict[str, Array]:
    """The numerical arguments of a distribution, or of the one that it wraps."""
    own = {name: getattr(prior, name, None) for name in prior.arg_constraints}
    inner = _settings(prior.base_dist) if not set(own) - {"low", "high"} and _wraps(prior) else {}
    return inner | {name: jnp.asarray(value) for name, value in own.items() if value is not None}


def _wraps(prior: Any) -> bool:
    return hasattr(prior, "base_dist") and not isinstance(prior, dist.TransformedDistribution)


def _log_prob(site: dict[str, Any]) -> Array:
    return jnp.sum(site["fn"].log_prob(site["value"]) * (1 if site["scale"] is None else site["scale"]))


class Program:
    """A model on networks of one shape. Get one from `read_model`; it is hashed by identity."""

    def __init__(self, model: Model, network: Network, sites: Iterable[Site], digest: str) -> None:
        self.digest = digest  # of what the model computes
        self.sites = {site.name: site for site in sites}
        self.dimension = sum(len(site.columns) for site in self.sites.values())
        self.derived: dict[Any, Any] = {}  # what other modules work out from the model, kept with it

        @jax.jit
        def run(units: dict[str, Array], network: Network, strain: Array, query: Array) -> Run:
            return _run(model, _FromUnitCube(lambda name, _: units[name], strain), network, query)

        self._run = run
        #: A `Run` whose leaves are the names of the latent sites on which they depend.
        self.provenance: Run = eval_provenance(
            lambda **units: run(units, network, _silence(network), np.zeros(())),
            **self._split(np.zeros(self.dimension)),
        )
        # A conditioned parameter's own density is a constant, and no part of the Bayes factor.
        self.other_terms = [name for name, needs in self.provenance.other_terms.items() if needs]

    def run(self, unit: Array | list[Array], network: Network, strain: Any = None, query: Any = None) -> Run:
        """Run the model at one point of the unit cube."""
        strain = _silence(network) if strain is None else strain
        result: Run = self._run(self._split(unit), network, strain, np.zeros(()) if query is None else query)
        return result

    def pick(self, field: str, key: Any, unit: list[Array], network: Network, query: Any = None) -> Any:
        """A site's entry in a field of `Run`, by its name; or a field of some terms, by their indices.

        Dropping the rest of the model at once keeps it out of every later transformation, which saves seconds.
        """
        return _pick(self, field, key, unit, network, np.zeros(()) if query is None else query)

    def columns(self, names: Iterable[str]) -> tuple[int, ...]:
        return tuple(sorted(column for name in names for column in self.sites[name].columns))

    def describe(self, units: NDArray[np.float64], network: Network) -> "Description":
        """All that is cheap to know at many points: everything but waveforms."""
        return in_batches(partial(_describe, self, network), 2048, units)

    def plain(self, units: NDArray[np.float64], network: Network, strain: Any = None) -> "Plain":
        """The model's own likelihood and signal at many points, with no shortcut."""
        return in_batches(
            partial(_plain, self, network, _silence(network) if strain is None else strain), 32, units
        )

    def log_likelihood(self, run: Run) -> Array:
        return run.log_likelihood + sum(run.other_terms[name] for name in self.other_terms)

    def _split(self, unit: Any) -> dict[str, Array]:
        return {
            name: jnp.reshape(jnp.asarray(unit[site.columns.start : site.columns.stop]), site.shape)
            if site.shape
            else unit[site.columns.start]
            for name, site in self.sites.items()
        }


class Description(NamedTuple):
    """The cheap fields of `Run`, with a leading axis over points. Terms have no basis."""

    values: dict[str, NDArray[Any]]
    terms: tuple[Any, ...]
    settings: dict[str, dict[str, NDArray[Any]]]
    steps: dict[str, NDArray[np.float64]]


class Plain(NamedTuple):
    log_likelihood: NDArray[np.float64]
    whitened: NDArray[np.complex128]


@partial(jax.jit, static_argnums=(0, 1, 2))
def _pick(program: Program, field: str, key: Any, unit: list[Array], network: Network, query: Array) -> Any:
    def entry() -> Any:
        run: Any = program.run(unit, network, query=query)
        return (
            getattr(run, field)[key]
            if isinstance(key, str)
            else [getattr(run.signal.terms[i], field) for i in key]
        )

    traced, shapes = jax.make_jaxpr(entry, return_shape=True)()
    needed, _ = dce_jaxpr(traced.jaxpr, [True] * len(traced.out_avals), instantiate=True)
    return jax.tree.unflatten(jax.tree.structure(shapes), jax.core.eval_jaxpr(needed, traced.consts))


@partial(jax.jit, static_argnums=0)
def _describe(program: Program, network: Network, units: Array) -> Any:
    def at(unit: Array) -> Any:
        run = program.run(unit, network)
        terms = tuple(replace(term, basis=None) for term in (run.signal or Signal()).terms)  # type: ignore[arg-type]
        return Description(run.values, terms, run.settings, run.steps)  # type: ignore[arg-type]

    return jax.vmap(at)(units)


@partial(jax.jit, static_argnums=0)
def _plain(program: Program, network: Network, strain: Array, units: Array) -> Any:
    def at(unit: Array) -> Any:
        run = program.run(unit, network, strain)
        return Plain(program.log_likelihood(run), run.whitened)  # type: ignore[arg-type]

    return jax.lax.map(at, units)


def _silence(network: Network) -> NDArray[np.float64]:
    return np.zeros((*network.whitening.shape, 2))


_programs: OrderedDict[str, Program] = OrderedDict()


def read_model(model: Model, network: Network) -> Program:
    """Trace `model`, and reuse the compiled code of any earlier model that computed the same thing.

    The key is the computation and not the function object, because a function that reads a global can change.
    """
    require_double_precision()
    sites: list[Site] = []

    def probe(unit: Array, network: Network, strain: Array) -> Run:
        handler = _FromUnitCube(lambda _, shape: jnp.broadcast_to(unit, shape), strain)
        run = _run(model, handler, network, unit)
        for name in handler.latent:
            first = sites[-1].columns.stop if sites else 0
            shape, prior = jnp.shape(handler.messages[name]["value"]), handler.messages[name]["fn"]
            sites.append(
                Site(
                    name,
                    shape,
                    range(first, first + math.prod(shape)),
                    prior.is_discrete,
                    type(prior).__name__,
                )
            )
        return run

    try:
        lowered = jax.jit(probe).lower(np.zeros(()), network, _silence(network))
    except (jax.errors.TracerArrayConversionError, jax.errors.ConcretizationTypeError) as error:
        raise InputError(
            "The model uses a parameter in NumPy, in `math` or in an `if`. Use jax.numpy and jnp.where."
        ) from error
    code = lowered.as_text() + repr((sites, lowered.out_tree, jax.tree.structure(network)))
    digest = hashlib.sha256(code.encode()).hexdigest()
    if digest not in _programs:
        _programs[digest] = Program(model, network, sites, digest)
        if len(_programs) > _KEPT_PROGRAMS:
            _programs.popitem(last=False)
    _programs.move_to_end(digest)
    return _programs[digest]
