"""Calibration uncertainty: the files' convention, and what it does to a model's strain."""

import numpy as np
import pytest
from numpyro import handlers

import gwodds
from gwodds import models
from gwodds.models import Envelope, InputError, with_calibration

NETWORK = models.make_network("H1,L1", duration=1, f_max=512)
FREQUENCIES = np.geomspace(5, 5000, 200)
WIDE = Envelope([10, 1000], 0, 0.05, 0, 0.05)


def write(path, magnitude=1.0, phase=0.0, error=0.0, columns=range(7)):
    table = [FREQUENCIES, *(middle + side * error for side in (0, -1, 1) for middle in (magnitude, phase))]
    np.savetxt(path, np.transpose(np.broadcast_arrays(*table))[:, columns], header="Frequency and the rest")
    return path


def sites_of(model, **values):
    return handlers.trace(handlers.seed(handlers.substitute(model, values), 0)).get_trace(NETWORK)


def strains(model, envelopes, **values):
    """With the calibration, and without it at the same parameters."""
    sites = sites_of(with_calibration(model, envelopes), **values)
    plain = sites_of(model, **{name: site["value"] for name, site in sites.items()})
    return (np.asarray(run["strain"]["fn"].signal.strain(NETWORK)) for run in (sites, plain))


@pytest.mark.parametrize(("correction", "power"), [("data", -1), ("template", 1)])
def test_an_envelope_ten_percent_high_moves_the_strain_the_documented_way(tmp_path, correction, power):
    phase = 0.1 * np.sin(np.log(FREQUENCIES))
    envelope = gwodds.read_calibration(write(tmp_path / "L1.txt", 1.1, phase), correction=correction)
    seen, true = strains(models.ringdown, {"L1": envelope})
    factor = 1.1 * np.exp(0.1j * np.sin(np.log(NETWORK.frequencies)))
    np.testing.assert_allclose(seen[1], true[1] * factor**power, rtol=2e-4)
    np.testing.assert_allclose(seen[0], true[0], rtol=1e-12)


def test_the_nodes_have_the_envelopes_widths(tmp_path):
    envelope = gwodds.read_calibration(write(tmp_path / "both.txt", 1.1, 0.02, 0.05))
    sites = sites_of(with_calibration(models.ringdown, envelope, nodes=5))
    amplitude, phase = (sites[f"recalib_H1_{part}"]["fn"] for part in ("amplitude", "phase"))
    np.testing.assert_allclose(amplitude.scale, [(1 / 1.05 - 1 / 1.15) / 2] * 5)
    np.testing.assert_allclose([phase.loc, phase.scale], [[-0.02] * 5, [0.05] * 5])


def test_glitches_are_left_alone_and_plain_arrays_are_not():
    def plain(network):
        models.gaussian_noise(network, np.full(network.whitening.shape, 1e-23))

    louder = Envelope([10, 1000], 0.1, 0, 0, 0)
    seen, true = strains(models.add(plain, models.glitch), louder)
    np.testing.assert_allclose(seen - true, 1e-24, rtol=1e-6)
    assert not any("recalib" in name for name in sites_of(with_calibration(models.glitch, louder)))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"columns": range(5)}, "5 columns"),
        ({"magnitude": 0.02}, "near 1"),
        ({"phase": 3.0}, "degrees"),
        ({"phase": np.nan}, "NaN"),
        ({"error": 0.05, "columns": [0, 3, 4, 1, 2, 5, 6]}, "median is not between"),
    ],
)
def test_a_table_that_is_no_envelope_is_refused(tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        gwodds.read_calibration(write(tmp_path / "bad.txt", **settings))


@pytest.mark.parametrize(
    ("model", "envelopes", "message"),
    [
        (models.ringdown, Envelope([30, 1000], 0, 0.1, 0, 0.1), "covers 30 to 1000 Hz"),
        (models.ringdown, {"V1": WIDE}, "V1, which is not among"),
        (models.ringdown, {"H1": "H1.txt"}, "read_calibration"),
        (with_calibration(models.ringdown, WIDE), WIDE, "already"),
    ],
)
def test_envelopes_that_do_not_suit_are_refused(model, envelopes, message):
    with pytest.raises(InputError, match=message):
        sites_of(with_calibration(model, envelopes))
