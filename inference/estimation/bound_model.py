"""Either kind of model, bound to its data: which sites are observed, which are free, and how to run it."""

import math
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import Any

import jax
import numpy as np
import numpyro

from gwodds.inference.estimation.layout import Layout
from gwodds.inference.estimation.placing import Choose, Placed, draw, element_support
from gwodds.inference.slips import explaining_slips, signature_of
from gwodds.inference.tracing import Site, Supply, silence
from gwodds.models.data import Data
from gwodds.models.errors import InputError
from gwodds.models.network import Network
from gwodds.models.noise import STRAIN, GaussianStrain
from gwodds.models.precision import require_double_precision

#: A function of a network with a "strain" site, or any NumPyro model that takes no argument.
type AnyModel = Callable[..., Any]
#: For the first kind, `Data`. For the second, values by site, or None if the model observes them itself.
type Observed = Data | Mapping[str, Any] | None


class BoundModel:
    """Attributes: `observed`, the data by site; and `gaussian`, whether they are strain in Gaussian noise."""

    def __init__(self, model: AnyModel, data: Observed | Network) -> None:
        require_double_precision()
        if not (data is None or isinstance(data, Data | Network | Mapping)):
            raise InputError(
                f"The data must be one segment of Data, or values by site, not a {type(data).__name__}. "
                "For a trial, index it."
            )
        self.model = model
        self.network = data.network if isinstance(data, Data) else data if isinstance(data, Network) else None
        _require_arguments(model, strain=self.network is not None)
        self.observed = self.by_site(data)
        sites: list[Site] = []
        supply, own = Supply(), {}

        def place(name: str, prior: Any, shape: tuple[int, ...]) -> Any:
            if element_support(prior).event_dim:
                raise InputError(
                    f"Site {name!r}: a {type(prior).__name__} prior is not supported. Use scalar sites."
                )
            first = sites[-1].columns.stop if sites else 0
            columns = range(first, first + math.prod(shape))
            sites.append(Site(name, shape, columns, prior.is_discrete, type(prior).__name__))
            return draw(prior, shape, jax.random.key(0))

        def probe(network: Network | None) -> None:
            run = self.run(place, self.observed, network, supply)
            own.update({name: msg["value"] for name, msg in run.data.items() if name not in self.observed})
            if missing := [name for name in self.observed if name not in run.data]:
                raise InputError(f"The model has no site {missing[0]!r} to observe.")
            if not run.data:
                raise InputError("The model observes nothing. Give the data by site, as in {'x': 5.0}.")
            strain = run.data.get(STRAIN, {})
            self.gaussian = type(strain.get("fn")) is GaussianStrain and strain["scale"] is None

        # A plain model is run for real, so that the data that it observes itself can be kept.
        with explaining_slips():
            probe(None) if self.network is None else jax.eval_shape(probe, self.network)
        self.observed |= self.by_site(own) if own else {}
        self.layout, self.approximants = Layout(sites, self.network), supply.approximants

    def by_site(self, data: Observed | Network) -> dict[str, Any]:
        if isinstance(data, Data | Network):
            return {STRAIN: data.strain if isinstance(data, Data) else silence(data)}
        given = {name: np.asarray(value) for name, value in (data or {}).items()}
        if not all(value.dtype.kind in "biuf" and np.isfinite(value).all() for value in given.values()):
            raise InputError("The data must be finite, real numbers.")
        return given

    def run(self, place: Any, observe: Any, network: Network | None, supply: Supply | None) -> Placed:
        """`place` is a point or a `Choose`, and `observe` data or one. No `supply` inlines the waves."""
        at: Choose = place if callable(place) else lambda name, *_: self.layout.site_of(place, name)
        seen: Choose = observe if callable(observe) else lambda name, *_: observe[name]
        handler = Placed(at, seen, self.observed, adopt=network is None)
        with numpyro.validation_enabled(False), handler, supply or nullcontext():
            self.model(*([] if network is None else [network]))
        return handler


def _require_arguments(model: AnyModel, strain: bool) -> None:
    try:
        signature_of(model).bind(*[None] * strain)
    except TypeError as error:
        raise InputError(
            "With Data or a Network, a model takes the network. With any other data it takes no "
            f"argument: use functools.partial ({error})."
        ) from None
