"""Models from the tables of a study's file."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpyro.distributions as dist
from pydantic import TypeAdapter, ValidationError

import gwodds
from gwodds.inference.slips import first_line, require_one_argument, signature_of
from gwodds.inference.tracing import find_sites
from gwodds.inference.unit_cube import quantile
from gwodds.io.files import typed_path
from gwodds.model_text import (
    choices,
    find_model,
    load_function,
    names_function,
    naming,
    parse_prior,
    require_known,
    users_fault,
)
from gwodds.models import InputError, Model, Network, gaussian_noise, mixture, with_priors
from gwodds.models.priors import Prior, base_name, matching_prior
from gwodds.studies.schema import PopulationTable, explain

_POSITIVE = ("hrss", "luminosity_distance", "frequency", "Q", "width")


class _Recipe(NamedTuple):
    """Kept apart, so that a population made from another can change even what that one fixes."""

    name: str
    function: Callable[..., Any]
    settings: dict[str, Any]
    priors: dict[str, Prior]

    @property
    def model(self) -> Model:
        if self.function is gaussian_noise and not self.settings:
            return gaussian_noise
        model = with_priors(partial(self.function, **self.settings), self.priors)
        model.__name__ = self.name
        return model


class Populations:
    """Checks every table at once. Paths are from `folder`, and the models are tried on `network`."""

    def __init__(self, tables: Mapping[str, PopulationTable], folder: Path, network: Network) -> None:
        self._tables, self._folder, self._network = tables, folder, network
        self._recipes: dict[str, _Recipe] = {}
        self._unfinished: list[str] = []
        for name in tables:
            if not name.replace("-", "_").replace("_", "").isalnum():
                raise InputError(f"populations.{name}: a name is made of letters, digits, _ and -.")
            self._find(name, "populations")

    def named(self, text: str, place: str) -> Model:
        """A population of the file, a shipped model or FILE.py:FUNCTION, asked for at `place`."""
        recipe = self._find(text, place)
        with naming(place):
            require_one_argument(partial(recipe.function, **recipe.settings), recipe.name, "the network")
        return recipe.model

    def from_table(self, table: PopulationTable, place: str) -> Model:
        return self._build(table, place).model

    def _find(self, text: str, place: str) -> _Recipe:
        # A population may take the name of the shipped model that it adapts.
        is_shipped = self._unfinished[-1:] == [text] and text in gwodds.models.MODELS
        if text not in self._tables or is_shipped:
            with naming(place):
                return _Recipe(*find_model(text, self._folder, self._tables), {}, {})
        if text in self._unfinished:
            circle = " -> ".join([*self._unfinished[self._unfinished.index(text) :], text])
            raise InputError(f"{place}: a population cannot be made from itself ({circle}).")
        if text not in self._recipes:
            self._unfinished.append(text)
            self._recipes[text] = self._build(self._tables[text], f"populations.{text}")._replace(name=text)
            self._unfinished.pop()
        return self._recipes[text]

    def _build(self, table: PopulationTable, place: str) -> _Recipe:
        if (table.model is None) == (table.mixture is None):
            raise InputError(f"{place}: give a model or a mixture, and not both.")
        base = self._find(table.model, f"{place}.model") if table.model is not None else None
        base = base or self._mixture(table.mixture or {}, f"{place}.mixture")
        settings = dict(base.settings)
        for key, value in table.settings.items():
            with naming(f"{place}.settings.{key}"):
                settings[key] = self._with_files(_checked(base.function, key, value, "setting"))
        sites = self._sites(base._replace(settings=settings, priors={}), place)
        priors = dict(base.priors)
        for key, value in _flattened(table.priors):
            with naming(f"{place}.priors.{key}"):
                if not any(matching_prior(site, {key: None}) for site in sites):
                    known = sites if "." in key else dict.fromkeys(map(base_name, sites))
                    raise InputError(f"{base.name} has no site {key!r}. {choices(key, known)}")
                priors[key] = _possible(key, parse_prior(_prior_text(value)))
        return _Recipe(base.name, base.function, settings, priors)

    def _mixture(self, weights: Mapping[str, float], place: str) -> _Recipe:
        members = {self._find(text, f"{place}.{text}").name: self.named(text, place) for text in weights}
        if not 0 < len(weights) == len(members):
            raise InputError(f"{place}: give one or more members, with distinct names.")
        return _Recipe(" or ".join(members), mixture(members, list(weights.values())), {}, {})

    def _sites(self, recipe: _Recipe, place: str) -> list[str]:
        with naming(f"{place}.settings" if recipe.settings else place):
            require_one_argument(partial(recipe.function, **recipe.settings), recipe.name, "the network")
            try:
                return [site.name for site in find_sites(recipe.model, self._network)[0]]
            except (TypeError, ValueError, LookupError, AttributeError, ArithmeticError) as error:
                if isinstance(error, InputError) or users_fault(error) or not recipe.settings:
                    raise
                given = ", ".join(recipe.settings)
                raise InputError(
                    f"{recipe.name} cannot use {given} as given ({first_line(error)})."
                ) from error

    def _with_files(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._with_files(item) for item in value]
        if not isinstance(value, dict):
            is_function = isinstance(value, str) and names_function(value)
            return load_function(value, self._folder) if is_function else value
        if not isinstance(file := value.get("file"), str):
            return {key: self._with_files(item) for key, item in value.items()}
        read = gwodds.read_waveform
        options = {key: _checked(read, key, item, "option") for key, item in value.items() if key != "file"}
        path = self._folder / typed_path(file)
        require_one_argument(partial(read, **options), "a waveform", "its file")
        return read(path, **options)


def _checked(function: Callable[..., Any], key: str, value: Any, what: str) -> Any:
    """`value`, if `function` takes it for its argument `key`."""
    arguments = dict(list(signature_of(function).parameters.items())[1:])
    if key not in arguments and any(each.kind is each.VAR_KEYWORD for each in arguments.values()):
        return value
    require_known([key], arguments, what)
    if (kind := arguments[key].annotation) in (float, int, bool, str, float | None, int | None, str | None):
        try:
            TypeAdapter(kind, config={"allow_inf_nan": False}).validate_python(value, strict=True)
        except ValidationError as error:
            raise InputError(f"{key} {explain(error)}") from None
    return value


def _possible(site: str, prior: Prior) -> Prior:
    """A negative amplitude would be simulated without complaint, and then spoil every efficiency curve."""
    is_drawn = isinstance(prior, dist.Distribution)
    if base_name(site) in _POSITIVE and (quantile(prior, jnp.array(1e-6)) if is_drawn else prior) <= 0:
        raise InputError(f"{base_name(site)} must be positive, and this prior reaches 0 or below.")
    return prior


def _flattened(table: Mapping[str, Any], scope: str = "") -> Iterator[tuple[str, Any]]:
    """TOML reads ``H1.hrss`` as a table within a table."""
    for key, value in table.items():
        if isinstance(value, dict) and value:
            yield from _flattened(value, f"{scope}{key}.")
        else:
            yield scope + key, value


def _prior_text(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_prior_text, value))}]"
    return value if isinstance(value, str) else repr(str(value)) if isinstance(value, bool) else repr(value)
