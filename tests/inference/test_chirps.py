"""The route for approximants, on a Newtonian chirp that compiles at once, against the route for any basis."""

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest

import gwodds
from gwodds.inference.chirps.nodes import interpolation
from gwodds.models import (
    Approximant,
    Envelope,
    elliptical_source,
    gaussian_noise,
    make_network,
    project,
    with_calibration,
)


def harmonics(arguments, frequencies):
    """Two of them, which pass 40 and 60 Hz `length` seconds before they end."""
    (length,), scaled = arguments, frequencies / np.array([[40.0], [60.0]])
    phase = 2 * np.pi * frequencies * length * 3 / 5 * scaled ** (-8 / 3)
    return 0.05 * jnp.exp(-1j * phase - (1 / scaled) ** 8 - (scaled / 6) ** 4) * scaled ** (-7 / 6)


def dominant(arguments, frequencies):
    return harmonics(arguments, frequencies)[:1]


def waves_of(function, count, network, costly):
    length = numpyro.sample("length", dist.Uniform(0.1, 0.3))
    if costly:
        return Approximant(function, count)(network, length)
    return function(length[None], network.frequencies)


def chirp(costly):
    def model(network):
        gaussian_noise(network, elliptical_source(network, waves_of(dominant, 1, network, costly)[0]))

    return model


def two_harmonics(costly):
    def model(network):
        hrss = numpyro.sample("hrss", dist.LogUniform(1e-23, 1e-21))
        turned = hrss * jnp.exp(1j * np.array([2, 3]) * numpyro.sample("phase", dist.Uniform(0, 2 * np.pi)))
        waves = waves_of(harmonics, 2, network, costly)
        gaussian_noise(
            network, project(network, waves, turned * np.array([1, 0.3]), 0.5j * turned, ra=1, dec=0.5)
        )

    return model


@pytest.fixture(scope="module")
def network():
    return make_network("H1,L1", duration=4, f_max=400, window=0.05)


def at_snr(model, network, snr):
    unit = gwodds.simulate(model, network, values={"hrss": 1e-22}).network_snr[0]
    return gwodds.simulate(model, network, values={"hrss": 1e-22 * snr / unit})


@pytest.mark.parametrize(("family", "snr"), [(chirp, 2), (chirp, 25), (two_harmonics, 12)])
def test_coarse_bins_give_the_evidence_of_every_bin(family, snr, network, assert_same_evidence):
    data = at_snr(family(True), network, snr)[0]
    coarse, fine = (gwodds.infer(family(costly), data, ess=400) for costly in (True, False))
    assert_same_evidence(coarse, fine)
    assert 1e-9 < coarse.diagnostics["likelihood_discrepancy"] < 0.03  # not zero, so bins were used


def test_an_approximant_simulates_as_its_function_does(network):
    costly, plain = (gwodds.simulate(chirp(flag), network, trials=3).whitened for flag in (True, False))
    np.testing.assert_allclose(costly, plain, atol=1e-8)


@pytest.mark.parametrize("costly", [True, False])
def test_calibration_moves_the_amplitude(costly, network):
    louder = Envelope([10, 2000], amplitude=0.3, amplitude_error=0.01, phase=0.2, phase_error=0.01)
    data = at_snr(chirp(costly), network, 25)[0]
    exact, scaled = (
        gwodds.infer(m, data, ess=400) for m in (chirp(costly), with_calibration(chirp(costly), louder))
    )
    assert scaled.converged
    assert np.median(exact.samples["hrss"]) / np.median(scaled.samples["hrss"]) == pytest.approx(
        1.3, rel=0.08
    )


def test_interpolation_is_exact_for_a_quintic():
    rng = np.random.default_rng(0)
    nodes, points, coefficients = np.sort(rng.random(20)), rng.random(50), rng.normal(size=6)
    found = interpolation(nodes, points) @ np.polyval(coefficients, nodes)
    np.testing.assert_allclose(found, np.polyval(coefficients, points), atol=1e-8)
