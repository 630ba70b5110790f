"""Apply one set of priors to several models, keeping the comparison between them fair."""

from collections.abc import Mapping

import jax.numpy as jnp
import numpyro.distributions as dist

from gwodds.inference.program import read_model
from gwodds.inference.tracing import find_sites
from gwodds.inference.unit_cube import quantile
from gwodds.models.errors import InputError
from gwodds.models.network import Network
from gwodds.models.noise import Model
from gwodds.models.priors import Prior, base_name, matching_prior, takes_derived_site, with_priors
from gwodds.models.sky import EARTH_RADIUS_IN_SECONDS
from gwodds.models.times import times_as_offsets


def share_priors(
    models: Mapping[str, Model], priors: Mapping[str, Prior], network: Network
) -> dict[str, Model]:
    """Each model with the priors that name its sites. A name that no model has is refused."""
    if not priors:
        return dict(models)
    sites = {name: _open_sites(model, priors, network) for name, model in models.items()}
    every_site = [site for names in sites.values() for site in names]
    for key in priors:
        if not _naming(every_site, {key: None}):
            known = ", ".join(dict.fromkeys(map(base_name, every_site)))
            raise InputError(f"No model has a parameter {key!r}. They have: {known}.")
    priors = times_as_offsets(priors, network)
    if "geocent_time" in priors:
        priors = {"peak_time": _reach(priors["geocent_time"]), **priors}
    return {name: with_priors(model, _naming(sites[name], priors)) for name, model in models.items()}


def _open_sites(model: Model, priors: Mapping[str, Prior], network: Network) -> list[str]:
    """The latent sites, and the derived ones that can take their prior among `priors`."""
    if not any(takes_derived_site(*named) for named in priors.items()):
        return [site.name for site in find_sites(model, network)[0]]  # half the cost of reading the model
    program = read_model(model, network)
    keys = {site: matching_prior(site, priors) for site in program.provenance.values}
    return [
        *program.sites,
        *(site for site, key in keys.items() if key and takes_derived_site(key, priors[key])),
    ]


def _naming(sites: list[str], priors: Mapping[str, Prior]) -> dict[str, Prior]:
    return {
        key: prior
        for key, prior in priors.items()
        if any(matching_prior(site, {key: prior}) for site in sites)
    }


def _reach(geocent_time: Prior) -> Prior:
    """A glitch's time must cover all that a signal's does, or one outside it would be called a signal."""
    first = last = geocent_time
    if isinstance(geocent_time, dist.Distribution):
        first, last = quantile(geocent_time, jnp.array([1e-6, 1 - 1e-6]))
    return dist.Uniform(first - EARTH_RADIUS_IN_SECONDS, last + EARTH_RADIUS_IN_SECONDS)
