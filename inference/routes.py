"""Integrate each block of a model by its plan."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from gwodds.inference.branches import (
    Block,
    block_shares,
)
from gwodds.inference.chirps.integrand import ChirpIntegrand
from gwodds.inference.estimate import Estimate, Request
from gwodds.inference.exact import exact_sum
from gwodds.inference.filtering import Filtered
from gwodds.inference.importance import ImportanceSampler
from gwodds.inference.integrands import FactoredIntegrand, Integrand, PlainIntegrand
from gwodds.inference.plans import Plan
from gwodds.inference.program import Program
from gwodds.inference.scan import Scan, scan
from gwodds.inference.wavelets.layout import is_wavelet_sum, read_layout
from gwodds.inference.wavelets.sampler import WaveletSampler
from gwodds.models.data import Data

_COLLAPSING = ("collapsed", "annealed")
_SURVEY_ESS, _SURVEY_EVALUATIONS = 400, 60_000
_PILOT_ESS = 4000


def prepare(
    rng: np.random.Generator, program: Program, data: Data, plan: Plan, block: Block
) -> tuple[Integrand, Scan]:
    """The block's integrand, in coordinates that suit these data, and the scan that chose them."""
    network = data.network
    if not plan.factored:
        return PlainIntegrand(program, network, data.strain), Scan(np.empty(0), (), True)
    middle, roles = plan.centre(program, block), plan.roles(program, network, block)
    found = scan(
        rng,
        program,
        data,
        roles,
        middle,
        block.columns,
        refine=plan.evidence_method in _COLLAPSING,
        compiled_whole=plan.method not in _COLLAPSING,
    )
    filtered = Filtered.of(data, [program.terms[own.term].detectors for own in roles])
    columns = tuple(sorted(set(block.columns) - set(plan.gaussian(program, network, block))))
    fields = program, columns, roles, network, filtered, middle, found.charts
    if found.strata:
        return ChirpIntegrand(*fields, found.strata, found.clock), found
    return FactoredIntegrand(*fields), found


def integrate(
    rng: np.random.Generator, program: Program, data: Data, plan: Plan, request: Request
) -> dict[Block, Estimate]:
    """Every block's evidence and draws."""
    blocks = plan.blocks
    samplers = {block: _sampler(rng, program, data, plan, block) for block in blocks}
    if plan.method not in _COLLAPSING or len(plan.branches) == 1:
        return {block: sample(request) for block, sample in samplers.items()}

    # A block needs only as many draws as its share of the posterior will use, so survey them all first.
    asked = dict.fromkeys(blocks, min(request.ess, _SURVEY_ESS))
    survey = replace(request, ess=asked[blocks[0]])
    brief = replace(survey, max_evaluations=min(request.max_evaluations, _SURVEY_EVALUATIONS))
    estimates = {
        block: sample(survey if is_wavelet_sum(program, block) else brief)
        for block, sample in samplers.items()
    }
    settled: set[Block] = set()
    while True:
        shares = block_shares(
            plan.branches, {block: found.log_evidence for block, found in estimates.items()}
        )
        needs = {block: math.ceil(request.ess * min(1, 10 * share)) for block, share in shares.items()}
        wanting = [
            block
            for block in blocks
            if estimates[block].may_matter(shares[block])
            and (block not in settled or needs[block] > asked[block])
        ]
        if not wanting:
            return estimates
        for block in wanting:
            asked[block] = max(asked[block], needs[block])
            estimates[block] = samplers[block](replace(request, ess=asked[block]))
            settled.add(block)


def _sampler(
    rng: np.random.Generator, program: Program, data: Data, plan: Plan, block: Block
) -> Callable[[Request], Estimate]:
    if plan.factored and is_wavelet_sum(program, block):
        layout = read_layout(program, data.network, block, plan.centre(program, block))
        return WaveletSampler(rng, layout, data).run
    integrand, found = prepare(rng, program, data, plan, block)
    if settings := plan.settings(program, data.network, block):
        return partial(exact_sum, rng, integrand, *settings)
    if plan.evidence_method in _COLLAPSING:
        sample: Callable[[Request], Estimate] = ImportanceSampler(rng, integrand, found.seeds).run
        if not found.resolved:
            sample = partial(_unresolved, sample)
    else:
        from gwodds.inference.nested import nested_sample  # BlackJAX is slow to import

        sample = partial(nested_sample, rng, integrand)
    if plan.method != "nuts":
        return sample
    from gwodds.inference.nuts import nuts_sample

    return lambda request: nuts_sample(
        rng, integrand, sample(replace(request, ess=min(request.ess, _PILOT_ESS))), request
    )


def _unresolved(sample: Callable[[Request], Estimate], request: Request) -> Estimate:
    problem = "the waveforms vary too finely for the scan, which may have missed a peak: narrow the prior"
    return replace(estimate := sample(request), problems=(*estimate.problems, problem), ceiling=math.inf)
