"""Join the blocks' estimates into one result, and check it against the model's plain log-density."""

import json
from collections.abc import Callable

import numpy as np
import xarray as xr

from gwodds.inference import posterior
from gwodds.inference.branches import Block
from gwodds.inference.checks import edge_notes
from gwodds.inference.estimate import Estimate, Request
from gwodds.inference.program import Program
from gwodds.inference.result import Kind, Part
from gwodds.inference.routes import Plan
from gwodds.inference.weights import log_mean_exp, normalised, resample
from gwodds.models.data import Data

_CHECKED_DRAWS = 128
_LARGEST_DISCREPANCY = 0.05


def assemble(
    rng: np.random.Generator,
    program: Program,
    data: Data,
    plan: Plan,
    estimates: dict[Block, Estimate],
    request: Request,
) -> xr.DataTree:
    """Multiply the blocks' evidences within each branch, add up the branches, and mix their draws."""
    network, count = data.network, request.draws
    log_terms = np.array(
        [
            np.log(branch.probability) + sum(estimates[b].log_evidence for b in branch.blocks)
            for branch in plan.branches
        ]
    )
    log_bayes_factor = float(log_mean_exp(log_terms) + np.log(len(log_terms)))
    drawn_branch = resample(rng, log_terms, count)
    units, log_likelihood, snr_squared = (
        rng.random((count, program.dimension)),
        np.zeros(count),
        np.zeros(count),
    )
    for index, branch in enumerate(plan.branches):
        units[np.ix_(drawn_branch == index, list(branch.switches))] = list(branch.switches.values())
    parts: dict[str, Part] = {}
    for block, estimate in sorted(estimates.items(), key=lambda item: item[0].terms):
        holds = np.array([block in branch.blocks for branch in plan.branches])
        rows = holds[drawn_branch]
        units[np.ix_(rows, block.columns)] = estimate.draws.unit[np.ix_(rows, block.columns)]
        log_likelihood[rows] += estimate.draws.log_likelihood[rows]
        snr_squared[rows] += estimate.draws.snr_squared[rows]
        share = float(normalised(log_terms)[holds].sum())
        parts[_part_name(program, block, parts)] = Part(estimate.log_evidence, estimate.error, share)

    # The fast path proposes; the model decides.
    checked = np.linspace(0, count - 1, _CHECKED_DRAWS).astype(int)
    plain = program.plain(units[checked], network, data.strain)
    discrepancy = float(np.sqrt(np.mean((plain.log_likelihood - log_likelihood[checked]) ** 2)))
    problems = [problem for estimate in estimates.values() for problem in estimate.problems]
    if not discrepancy <= _LARGEST_DISCREPANCY:
        problems.append(
            f"the model's own log-likelihood differs from its factored form by {discrepancy:.2g} rms"
        )
    errors = [part.probability * part.log_bayes_factor_error for part in parts.values()]

    described = program.describe(units, network)
    values = posterior.parameters(program, described, network)
    if estimates and np.isfinite(snr_squared).all():
        values.setdefault("network_snr", np.sqrt(np.maximum(snr_squared, 0)))
    chains = plan.method == "nuts"
    tree = xr.DataTree.from_dict(
        {
            "posterior": posterior.by_chain(values, count, chains),
            "sample_stats": posterior.by_chain({"log_likelihood_ratio": log_likelihood}, count, chains),
            "observed_data": posterior.reconstruction(data, plain.whitened),
        }
    )
    details = {
        "problems": problems,
        "notes": edge_notes(program, units, log_bayes_factor),
        "parts": parts if len(plan.branches) > 1 or any(map(_is_glitch(program), estimates)) else {},
        "priors": posterior.prior_descriptions(program, described),
        "diagnostics": _diagnostics(list(estimates.values())) | {"likelihood_discrepancy": discrepancy},
    }
    tree.attrs.update(
        {name: json.dumps(value) for name, value in details.items()},
        kind=_kind(program),
        method=plan.method,
        reason=plan.reason,
        log_bayes_factor=log_bayes_factor,
        log_bayes_factor_error=np.nan if problems else float(np.linalg.norm([*errors, discrepancy])),
        log_bayes_factor_source=plan.evidence_method,
        ess=float(min((estimate.ess for estimate in estimates.values()), default=count)),
        reference_time=network.reference_time,
        duration=network.duration,
        window=network.window,
        f_min=network.frequencies[0],
        f_max=network.bins.stop / network.duration,
    )
    return tree


def _is_glitch(program: Program) -> Callable[[Block], bool]:
    return lambda block: any(program.terms[index].instrumental for index in block.terms)


def _part_name(program: Program, block: Block, taken: dict[str, Part]) -> str:
    name = " + ".join(program.terms[index].name.removesuffix(".signal") for index in block.terms)
    return name if name not in taken else f"{name} ({len(taken) + 1})"


def _kind(program: Program) -> Kind:
    signal = program.provenance.signal
    if signal is None or signal.unfactored is not None or not all(term.instrumental for term in signal.terms):
        return "signal"
    return "glitch" if signal.terms else "noise"


def _diagnostics(estimates: list[Estimate]) -> dict[str, float]:
    """The largest of each figure over the blocks, and the total cost."""
    names = dict.fromkeys(name for estimate in estimates for name in estimate.diagnostics)
    largest = {name: float(max(e.diagnostics.get(name, -np.inf) for e in estimates)) for name in names}
    return largest | {"waveforms": sum(estimate.evaluations for estimate in estimates)}
