"""From a model and data to a Bayes factor and a posterior."""

import hashlib
import json
import time
import warnings
from collections.abc import Callable
from typing import Any, get_args

import jax
import numpy as np
import xarray as xr
from threadpoolctl import ThreadpoolController

from gwodds.inference import posterior
from gwodds.inference.branches import Block
from gwodds.inference.checks import edge_notes, require_fit
from gwodds.inference.estimate import Estimate, Request
from gwodds.inference.program import Program, read_model
from gwodds.inference.result import Kind, Part, Result
from gwodds.inference.routes import Method, Plan, integrate, make_plan
from gwodds.inference.weights import log_mean_exp, normalised, resample
from gwodds.models.data import Data
from gwodds.models.errors import InputError
from gwodds.models.noise import Model

MAX_ESS = 1_000_000
_CHECKED_DRAWS = 128
_LARGEST_DISCREPANCY = 0.05
_EVALUATIONS_PER_DRAW = {"exact": 1, "collapsed": 750, "nested": 25_000, "nuts": 25_000}

_thread_pools = ThreadpoolController()


class NotConvergedWarning(UserWarning):
    """A result is not to be trusted; its ``problems`` say why."""


def infer(
    model: Model,
    data: Data,
    *,
    method: Method = "auto",
    ess: int = 2000,
    seed: int = 0,
    max_evaluations: int | None = None,
    name: str | None = None,
    progress: Callable[[str], None] | None = None,
) -> Result:
    """The Bayes factor of `model` against Gaussian noise, and its posterior.

    Args:
        model: A NumPyro function of a network, with a ``"strain"`` site.
        data: From `condition`, `simulate` or `Data.from_spectra`.
        method: By default the fastest that suits the model; the result names it and says why.
        ess: Sample until the posterior has this many effective draws.
        seed: The same seed gives the same result.
        max_evaluations: Give up, unconverged, after this many waveforms in any one integral.
        name: For display; by default the function's.
        progress: Called now and then with a line of text.
    """
    if not isinstance(data, Data):
        raise InputError(
            f"infer needs one segment of Data, not a {type(data).__name__}. For a trial, index it."
        )
    check_settings(method, ess, seed)
    began = time.perf_counter()
    network, rng = data.network, np.random.default_rng(seed)
    # The matrices are small, so BLAS threads would only spin.
    with _thread_pools.limit(limits=1, user_api="blas"):
        program = read_model(model, network)
        require_fit(program, network)
        plan = make_plan(program, network, method)
        limit = max_evaluations or _EVALUATIONS_PER_DRAW[plan.method] * max(ess, 2000)
        request = Request(ess, limit, progress or (lambda _: None))
        blocks = dict.fromkeys(block for branch in plan.branches for block in branch.blocks)
        estimates = {block: integrate(rng, program, data, plan, block, request) for block in blocks}
        tree = _assemble(rng, program, data, plan, estimates, request)
    tree.attrs.update(
        model=name or getattr(model, "__name__", "model"),
        seed=seed,
        seconds=time.perf_counter() - began,
        fingerprint=fingerprint(program, data, method, ess, seed),
    )
    result = Result(tree)
    if not result.converged:
        warnings.warn(repr(result), NotConvergedWarning, stacklevel=2)
    return result


def check_settings(method: Method, ess: int, seed: int) -> None:
    if method not in get_args(Method):
        raise InputError(f"Unknown method {method!r}. Choose from {', '.join(get_args(Method))}.")
    if not 100 <= ess <= MAX_ESS:
        raise InputError(f"The effective sample size (ess) must lie between 100 and {MAX_ESS:,}, not {ess}.")
    if not 0 <= seed < 2**63:
        raise InputError(f"The seed must be a whole number from 0, not {seed}.")


def fingerprint(program: Program, data: Data, method: Method, ess: int, seed: int) -> str:
    """The same for two runs only if they have the same model, data and settings."""
    digest = hashlib.sha256(repr((program.digest, method, ess, seed)).encode())
    for array in jax.tree.leaves((data.network, data.whitened)):
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def _assemble(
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
    parts = {}
    for block, estimate in estimates.items():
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
    values = posterior.parameters(described, network)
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


def _terms(program: Program) -> Any:
    return program.provenance.signal.terms if program.provenance.signal else ()


def _is_glitch(program: Program) -> Callable[[Block], bool]:
    return lambda block: any(_terms(program)[index].instrumental for index in block.terms)


def _part_name(program: Program, block: Block, taken: dict[str, Part]) -> str:
    name = " + ".join(_terms(program)[index].name.removesuffix(".signal") for index in block.terms)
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
