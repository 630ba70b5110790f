"""Each route on problem B, against the reference ln B and posterior."""

import time

import numpy as np
import pandas as pd
from common import REFERENCE_ESS, problem_b, shared, worst_marginal
from cyclopts import run

import gwodds
from gwodds.inference.estimate import Request
from gwodds.inference.importance import ImportanceSampler
from gwodds.inference.nuts import nuts_sample
from gwodds.inference.posterior import parameters
from gwodds.inference.program import read_model
from gwodds.inference.routes import make_plan, prepare
from gwodds.models import sine_gaussian

SECOND_MODE_RA = 1.7


def misplaced_nuts(data, ess, seed):
    """NUTS with three of its four chains started in the sky mode that holds about 7%."""
    rng, program = np.random.default_rng(seed), read_model(sine_gaussian, data.network)
    plan = make_plan(program, data.network, "nuts")
    integrand, found = prepare(rng, program, data, plan, plan.branches[0].blocks[0])
    pilot = ImportanceSampler(rng, integrand, found.seeds).run(Request.of(4000, 10**6))
    second = program.describe(pilot.draws.unit, data.network).values["ra"] > SECOND_MODE_RA
    start = np.vstack([pilot.draws.position[second][:3], pilot.draws.position[~second][:1]])
    chains = nuts_sample(rng, integrand, pilot, Request.of(ess, 10**8), start)
    return parameters(program, program.describe(chains.draws.unit, data.network), data.network), chains.ess


def main(*methods: str, ess: int = 10_000, seed: int = 0) -> None:
    """Methods: collapsed, nested, nuts, misplaced-nuts."""
    data, reference = problem_b(shared()), pd.read_csv(shared() / "problems/B_posterior.csv.gz")
    print(f"reference: ln B 89.52 +- 0.01, second sky mode {np.mean(reference.ra > SECOND_MODE_RA):.1%}")
    for method in methods or ("collapsed", "nested", "misplaced-nuts"):
        began = time.process_time()
        if method == "misplaced-nuts":
            (samples, size), evidence = misplaced_nuts(data, ess, seed), "no ln B"
        else:
            result = gwodds.infer(sine_gaussian, data, method=method, ess=ess, seed=seed)
            samples, size = result.samples, result.ess
            evidence = f"ln B {result.log_bayes_factor:.3f} +- {result.log_bayes_factor_error:.3f}"
        excess, name = worst_marginal(samples, reference, size, REFERENCE_ESS)
        print(
            f"{method}: {evidence}, ESS {size:.0f}, "
            f"second sky mode {np.mean(samples['ra'] > SECOND_MODE_RA):.1%}, "
            f"worst excess divergence {excess:.4f} nat ({name}), {time.process_time() - began:.0f} CPU s",
            flush=True,
        )


if __name__ == "__main__":
    run(main)
