"""Between values by name, whose times are GPS, and flat points, whose times are offsets."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from gwodds.inference.tracing import Site
from gwodds.inference.weights import Floats
from gwodds.models.errors import InputError
from gwodds.models.network import Network
from gwodds.models.priors import element_name
from gwodds.models.times import is_time, time_as_offset


class Layout:
    """Each column has a name, such as ``frequency`` or ``amplitudes[0]``, and an origin for times."""

    def __init__(self, sites: Iterable[Site], network: Network | None) -> None:
        self.sites = {site.name: site for site in sites}
        self._reference_time = network.reference_time if network else 0.0
        columns = [(site, index) for site in self.sites.values() for index in np.ndindex(site.shape)]
        self.names = [element_name(site.name, index) for site, index in columns]
        self.owners = [site.name for site, _ in columns]
        self.discrete = np.array([site.discrete for site, _ in columns], bool)

    def origin(self, site: str) -> float:
        return self._reference_time if is_time(site) else 0.0

    def site_of(self, point: Any, name: str) -> Any:
        site = self.sites[name]
        return point[site.columns.start : site.columns.stop].reshape(site.shape)

    def offsets(self, site: str, values: Any) -> Floats:
        given = np.asarray(values, float)
        if not self.origin(site):
            return given
        return np.reshape([time_as_offset(time, self.origin(site)) for time in given.flat], given.shape)

    def agree(self, site: str, given: Any, own: Any) -> bool:
        """Whether values from outside are the model's `own`, but for the rounding of GPS times."""
        given = self.offsets(site, given) if self.origin(site) else given
        slack = 1e-6 if self.origin(site) else 1e-4 * np.abs(np.nan_to_num(own)).max(initial=0)
        return bool(np.allclose(given, own, rtol=0, atol=slack, equal_nan=True))

    def points(self, values: Mapping[str, Any]) -> Floats:
        """[point, column], from one value or many draws of each site. Sites that are not given are NaN."""
        blocks = []
        for name, site in self.sites.items():
            try:
                given = self.offsets(name, values.get(name, np.nan))
                if name in values and not (given.size and np.isfinite(given).all()):
                    raise ValueError
                whole = np.broadcast_to(given, np.broadcast_shapes(given.shape, site.shape))
            except TypeError, ValueError:
                raise InputError(f"{name} needs finite numbers of shape {site.shape}.") from None
            blocks.append(whole.reshape(-1, len(site.columns)))
        count = max(map(len, blocks), default=1)
        if any(len(block) not in (1, count) for block in blocks):
            raise InputError("The sites have different numbers of draws.")
        return np.hstack([np.empty((count, 0)), *(np.broadcast_to(b, (count, b.shape[1])) for b in blocks)])

    def held(self, values: Mapping[str, Any] | None) -> Floats:
        """One point, which is NaN but for the sites in `values`."""
        for name in values or {}:
            self.columns(name, whole_sites=True)
        if len(points := self.points(values or {})) > 1:
            raise InputError("Give one value for each site, not several.")
        return np.array(points[0])

    def columns(self, name: str, whole_sites: bool = False) -> list[int]:
        """Of a site, or of one element."""
        if name in self.sites:
            return list(self.sites[name].columns)
        if name in self.names and not whole_sites:
            return [self.names.index(name)]
        raise InputError(f"The model has no free parameter {name!r}. It has: {', '.join(self.sites)}.")

    def require_all(self, points: Floats) -> None:
        absent = np.isnan(points).any(axis=0)
        if missing := dict.fromkeys(
            site for site, lacking in zip(self.owners, absent, strict=True) if lacking
        ):
            raise InputError(f"No value is given for {', '.join(missing)}.")
