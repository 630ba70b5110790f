"""A NumPyro model, traced once into a pure function of the unit cube, with what depends on what."""

import hashlib
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.interpreters.partial_eval import dce_jaxpr
from numpy.typing import NDArray
from numpyro.ops.provenance import eval_provenance

from gwodds.inference.approximants import compute_waves
from gwodds.inference.batching import in_batches, rows_within
from gwodds.inference.digests import absorb
from gwodds.inference.tracing import Run, Site, find_sites, run_model, silence
from gwodds.models.approximant import Approximant
from gwodds.models.network import Network
from gwodds.models.noise import Model
from gwodds.models.precision import require_double_precision

_KEPT_PROGRAMS = 32

type Unit = Array | Sequence[Array] | dict[str, Array]  # by column, or by site


class Description(NamedTuple):
    """The cheap fields of `Run`, with a leading axis over points. Terms have no basis."""

    values: dict[str, NDArray[Any]]
    terms: tuple[Any, ...]
    settings: dict[str, dict[str, NDArray[Any]]]
    steps: dict[str, NDArray[np.float64]]
    other_terms: list[NDArray[np.float64]]  # those that depend on the parameters
    arguments: list[NDArray[np.float64]]


class Plain(NamedTuple):
    """The model's own log-likelihood ratio and whitened signal, with no shortcut."""

    log_likelihood: Any
    whitened: Any


class Program:
    """A model on networks of one shape. Get one from `read_model`; it is hashed by identity."""

    def __init__(
        self,
        sites: Iterable[Site],
        approximants: Sequence[Approximant],
        traced: Any,
        outline: Run,
        network: Network,
        digest: str,
    ) -> None:
        self.approximants = tuple(approximants)  # `traced` takes their waves as inputs
        self.sites = {site.name: site for site in sites}
        self.dimension = sum(len(site.columns) for site in self.sites.values())
        self.digest = digest  # of what the model computes
        self._remembered: dict[Hashable, Any] = {}
        self._traced = traced
        self._outputs = jax.tree.unflatten(jax.tree.structure(outline), range(len(traced.out_avals)))
        #: A `Run` whose leaves are the names of the latent sites on which they depend.
        self.provenance: Any = eval_provenance(
            lambda **units: self._evaluate(
                lambda run: run,
                units,
                network,
                silence(network),
                np.zeros(()),
                _no_waves(approximants, network),
            ),
            **_split(self.sites.values(), np.zeros(self.dimension)),
        )
        self.terms: tuple[Any, ...] = self.provenance.signal.terms if self.provenance.signal else ()
        # A conditioned parameter's own density is a constant, and no part of the Bayes factor.
        self.other_terms = [name for name, needs in self.provenance.other_terms.items() if needs]
        self.constrained: frozenset[str] = frozenset().union(*self.provenance.other_terms.values())

    def columns(self, names: Iterable[str]) -> tuple[int, ...]:
        return tuple(sorted(column for name in names for column in self.sites[name].columns))

    def remember[T](self, key: Hashable, work_out: Callable[[], T]) -> T:
        """What follows from the model alone is worked out once, and kept as long as the model is."""
        if key not in self._remembered:
            self._remembered[key] = work_out()
        return self._remembered[key]  # type: ignore[no-any-return]

    def select(
        self,
        choose: Callable[[Any], Any],
        unit: Unit,
        network: Network,
        strain: Any = None,
        query: Any = None,
        waves: Any = None,
    ) -> Any:
        """What `choose` takes from a `Run`, at one point of the unit cube.

        Without `waves`, any approximant that is needed is compiled into the caller.
        """
        units = unit if isinstance(unit, dict) else _split(self.sites.values(), unit)

        def inline(call: int) -> Array:
            arguments = self.select(lambda run: run.arguments[call], unit, network)
            return self.approximants[call].function(arguments, jnp.asarray(network.frequencies))

        return self._evaluate(
            choose,
            units,
            network,
            silence(network) if strain is None else strain,
            np.zeros(()) if query is None else query,
            waves or [partial(inline, call) for call in range(len(self.approximants))],
        )

    def of_terms(self, name: str, indices: Iterable[int], unit: Unit, network: Network) -> list[Array]:
        """One field of each of some terms."""
        fields: list[Array] = self.select(
            lambda run: [getattr(run.signal.terms[i], name) for i in indices], unit, network
        )
        return fields

    def plain_at(self, unit: Unit, network: Network, strain: Any, waves: Any = None) -> Plain:
        def choose(run: Run) -> Any:
            return [run.log_likelihood, *(run.other_terms[name] for name in self.other_terms)], run.whitened

        terms, whitened = self.select(choose, unit, network, strain, waves=waves)
        return Plain(sum(terms), whitened)

    def plain(
        self, units: NDArray[np.float64], network: Network, strain: Any = None, *, muted: bool = False
    ) -> Plain:
        """`plain_at` many points. If `muted`, the approximants give zeros."""
        strain = silence(network) if strain is None else strain

        def of_batch(units: NDArray[np.float64], *arguments: NDArray[np.float64]) -> Any:
            calls = zip(self.approximants, arguments, strict=True)
            if muted:
                waves = [
                    np.repeat(zeros[None], len(units), 0) for zeros in _no_waves(self.approximants, network)
                ]
            else:
                waves = [compute_waves(*call, network.frequencies) for call in calls]
            return _plain(self, network, strain, units, waves)

        arguments = self.describe(units, network).arguments if self.approximants else []
        return Plain(*in_batches(of_batch, plain_rows(network, 4 if arguments else 32), units, *arguments))

    def describe(self, units: NDArray[np.float64], network: Network) -> Description:
        """All that is cheap to know at many points: everything but waveforms."""
        return Description(*in_batches(partial(_describe, self, network), 1024, units))

    def _evaluate(self, choose: Callable[[Any], Any], *arguments: Any) -> Any:
        # Dropping the rest of the model at once keeps it out of every later transformation, saving seconds.
        wanted, structure = jax.tree.flatten(choose(self._outputs))
        key = tuple(sorted(set(wanted)))
        function, inputs = self.remember(("outputs", key), partial(self._pruned, key))
        leaves = [leaf for leaf, used in zip(jax.tree.leaves(arguments), inputs, strict=True) if used]
        leaves = [leaf() if isinstance(leaf, partial) else leaf for leaf in leaves]
        results = dict(zip(key, function(*leaves), strict=True))
        return jax.tree.unflatten(structure, [results[index] for index in wanted])

    def _pruned(self, outputs: tuple[int, ...]) -> tuple[Any, list[bool]]:
        """A function that gives only these outputs, and which inputs it takes."""
        used = [index in outputs for index in range(len(self._traced.out_avals))]
        needed, inputs = dce_jaxpr(self._traced.jaxpr, used)
        return jax.jit(partial(jax.core.eval_jaxpr, needed, self._traced.consts)), inputs


def plain_rows(network: Network, most: int) -> int:
    """How many whole waveforms to hold at once. A long file's are tens of megabytes each."""
    return rows_within(2**20, network.whitening.size, most)


def _split(sites: Iterable[Site], unit: Any) -> dict[str, Array]:
    return {
        site.name: jnp.asarray(unit[site.columns.start : site.columns.stop]).reshape(site.shape)
        if site.shape
        else unit[site.columns.start]
        for site in sites
    }


@partial(jax.jit, static_argnums=0)
def _describe(program: Program, network: Network, units: Array) -> Any:
    def choose(run: Any) -> Description:
        terms = tuple(replace(term, basis=None) for term in (run.signal.terms if run.signal else ()))
        return Description(
            run.values,
            terms,
            run.settings,
            run.steps,
            [run.other_terms[name] for name in program.other_terms],
            run.arguments,
        )

    return jax.vmap(lambda unit: program.select(choose, unit, network))(units)


@partial(jax.jit, static_argnums=0)
def _plain(program: Program, network: Network, strain: Array, units: Array, waves: list[Array]) -> Any:
    return jax.lax.map(lambda point: program.plain_at(point[0], network, strain, point[1]), (units, waves))


def _no_waves(approximants: Sequence[Approximant], network: Network) -> list[Any]:
    return [np.zeros((approximant.waves, len(network.bins)), complex) for approximant in approximants]


type Traced = dict[Any, tuple[Model, Program]]  # the model is held so that no other takes its id

_programs: OrderedDict[str, Program] = OrderedDict()
_traced: ContextVar[Traced] = ContextVar("traced")


@contextmanager
def tracing_once(traced: Traced | None = None) -> Iterator[None]:
    """For work during which no model changes. `traced` carries what was read from one block to the next."""
    token = _traced.set(_traced.get({}) if traced is None else traced)
    try:
        yield
    finally:
        _traced.reset(token)


def read_model(model: Model, network: Network) -> Program:
    """Trace `model`, and reuse the compiled code of any earlier model that computed the same thing.

    The key is the computation and not the function object, because a function that reads a global can change.
    """
    require_double_precision()
    if (key := (id(model), jax.tree.structure(network))) not in (traced := _traced.get({})):
        traced[key] = model, _trace(model, network)
    return traced[key][1]


def _trace(model: Model, network: Network) -> Program:
    sites, calls = find_sites(model, network)
    units = {site.name: np.zeros(site.shape) for site in sites}
    trace = jax.make_jaxpr(lambda *arguments: run_model(model, *arguments), return_shape=True)
    traced, outline = trace(
        units, network, silence(network), np.zeros(()), _no_waves(calls.approximants, network)
    )
    digest = hashlib.sha256(repr((sites, jax.tree.structure((outline, network)))).encode())
    absorb(digest, traced)
    for approximant, arguments in zip(calls.approximants, calls.arguments, strict=True):
        digest.update(repr(approximant).encode())
        if approximant.name is None:
            absorb(digest, jax.make_jaxpr(approximant.function)(np.ones(arguments.shape), np.ones(2)))
    if (key := digest.hexdigest()) not in _programs:
        _programs[key] = Program(sites, calls.approximants, traced, outline, network, key)
        if len(_programs) > _KEPT_PROGRAMS:
            _programs.popitem(last=False)
    _programs.move_to_end(key)
    return _programs[key]
