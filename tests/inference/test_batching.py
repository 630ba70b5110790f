"""How work is batched must change no answer."""

import jax
import numpy as np
import pytest

import gwodds
from gwodds.inference import batching
from gwodds.inference.plans import make_plan
from gwodds.inference.program import read_model
from gwodds.inference.routes import prepare
from tests.support.devices import pretend_gpu


@pytest.mark.parametrize("cores", [1, 3])
def test_batches_keep_their_order_and_their_shape_on_any_number_of_cores(monkeypatch, cores):
    monkeypatch.setattr(batching, "usable_cores", lambda: cores)
    sizes = set()

    def double(rows):
        sizes.add(len(rows))
        return 2 * rows

    assert batching.in_batches(double, 8, np.arange(101)).tolist() == list(range(0, 202, 2))
    assert sizes == {8}


def test_a_gpus_way_of_batching_gives_the_cpus_weights(monkeypatch, small_burst, small_network):
    data, rng = gwodds.simulate(small_burst, small_network)[0], np.random.default_rng(0)
    program = read_model(small_burst, small_network)
    plan = make_plan(program, small_network, "auto")
    integrand, _ = prepare(rng, program, data, plan, plan.blocks[0])
    points = rng.random((16, len(integrand.sampled))), rng.random((16, 3, integrand.variates))
    in_turn = integrand.evaluate(*points)
    pretend_gpu(monkeypatch, 1024, small_network)
    at_once = jax.jit(jax.vmap(integrand.collapsed))(*points)
    assert np.asarray(at_once.log_weight) == pytest.approx(in_turn.log_weight, rel=1e-6)
    bins = small_network.whitening.size
    assert batching.rows_for_device(512, bins) > 512 > batching.rows_for_device(512, 16 * bins)
