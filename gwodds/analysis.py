"""The main job: from strain and a time to odds, posteriors and a verdict."""

import hashlib
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from gwodds.analysis_result import Analysis
from gwodds.cleaning import cleaned_path, write_cleaned
from gwodds.conditioning import condition
from gwodds.folder import AnalysisFolder
from gwodds.inference import Result, compare, infer
from gwodds.inference.engine import check_settings, fingerprint
from gwodds.inference.odds import SIGNAL_PRIOR_ODDS, check_prior_odds
from gwodds.inference.plans import Method
from gwodds.inference.program import read_model, tracing_once
from gwodds.inference.reconstruction.stored import stored_summary, with_reconstruction
from gwodds.inference.reconstruction.waveforms import Reconstruction, has_waveform, reconstruct
from gwodds.io.files import PathLike
from gwodds.models import Data, Envelope, Model, glitch, sine_gaussian, with_calibration
from gwodds.models.errors import InputError
from gwodds.models.network import SpectrumLike
from gwodds.models.noise import model_name
from gwodds.models.priors import Prior
from gwodds.output import require_free
from gwodds.segment_choice import Room, condition_to_fit
from gwodds.strain import sites_and_strains

BY_DETECTOR = ("psd", "calibration", "f_min", "f_max")  # the options that may be mappings by its name


@tracing_once()
def analyze(
    strains: Mapping[Any, Any],
    time: float,
    *,
    models: Sequence[Model] | Mapping[str, Model] = (sine_gaussian, glitch),
    priors: Mapping[str, Prior] | None = None,
    psd: SpectrumLike | Mapping[str, SpectrumLike] = None,
    calibration: Envelope | Mapping[str, Envelope] | None = None,
    duration: float | None = None,
    f_min: float | Mapping[str, float] | None = None,
    f_max: float | Mapping[str, float] | None = None,
    window: float = 0.1,
    gate: bool = True,
    template: Any = None,
    prior_odds: float | Mapping[str, float] = SIGNAL_PRIOR_ODDS,
    method: Method = "auto",
    ess: int = 2000,
    seed: int = 0,
    out: PathLike | None = None,
    report: bool = True,
    clean: bool = False,
    overwrite: bool = False,
    resume: bool = False,
    inputs: Mapping[str, Any] | None = None,
    truth: Mapping[str, float] | None = None,
    progress: Callable[[str], None] | None = None,
) -> Analysis:
    """Does the strain hold a signal, a glitch or noise at GPS `time`?

    This is `condition`, then `infer` for each model, then `compare`, which describe most arguments.

    Args:
        priors: Replace the named sites' priors in every model that has them.
        calibration: Envelopes for `with_calibration`, for all detectors or by name.
        duration: By default the shortest, from 4 s, that holds every signal that the priors allow. A
            binary's segment lies mostly before `time`.
        gate: For binaries and wavelets, take out glitches that lie away from the window.
        template: A `Waveform`, whose overlap with each model's reconstruction goes into the summary.
        out: A folder for each posterior as netCDF, ``summary.json`` and, with `report`, ``report.html``
            and the sky maps.
        clean: Also write the strain less the most probable model's glitches, if one is probable enough.
        overwrite: Replace those files if they exist.
        resume: Carry on from the posteriors and checkpoints that the same analysis left there.
        inputs: A record to save with the results.
        truth: Values to mark in the report's plots.
    """
    named = named_models(models)
    check_settings(method, ess, seed)
    check_prior_odds(prior_odds, named)
    show, (_, series) = progress or (lambda _: None), sites_and_strains(strains)
    if clean and out is None:
        raise InputError("To clean the strain, give a folder (out). `remove_glitches` does it in memory.")
    if clean and out is not None and not (overwrite or resume):
        require_free(cleaned_path(Path(out), name) for name in series)
    folder = None if out is None else AnalysisFolder(out, named, overwrite=overwrite, resume=resume)

    show("conditioning")
    if calibration:
        named = {name: with_calibration(model, calibration) for name, model in named.items()}
    prepare = partial(condition, strains, time, psd=psd, f_min=f_min, f_max=f_max, window=window)
    room = Room.of(series.values(), float(time), duration, window)
    conditioned, named = condition_to_fit(
        prepare, named, priors or {}, room, gate=gate, may_raise_f_min=not f_min
    )
    data, saved = conditioned.data, {}
    if folder and resume:  # all of them first, so that a folder of another run is refused untouched
        for name, model in named.items():
            run = fingerprint(read_model(model, data.network), data, method, ess, seed)
            saved[name] = folder.finished(name, run)
    checksums = {name: hashlib.sha256(strain.values.data).hexdigest() for name, strain in series.items()}
    record = {"strain_sha256": checksums, **(inputs or {})}
    fit = partial(_fit, data, {"method": method, "ess": ess, "seed": seed}, template, folder, record, show)
    with folder or nullcontext():
        fits = {name: fit(name, model, saved.get(name)) for name, model in named.items()}
        odds = compare({name: result for name, (result, _) in fits.items()}, prior_odds)
        reconstructions = {name: found for name, (_, found) in fits.items() if found}
        analysis = Analysis(odds, conditioned, record, truth, reconstructions)
        if folder:
            folder.write_summary(analysis.summary())
            if clean:
                done = write_cleaned(analysis, strains, folder.path, overwrite=folder.may_replace)
                analysis = replace(analysis, cleaning=done)
            if report:
                show("writing the report")
                folder.write_report(analysis.report())
                folder.write_sky_maps(odds.results)
    return analysis


def named_models(models: Sequence[Model] | Mapping[str, Model]) -> dict[str, Model]:
    named = dict(models) if isinstance(models, Mapping) else {model_name(model): model for model in models}
    if not named or len(named) < len(models):
        raise InputError("Give one or more models with distinct names, or a mapping from names to models.")
    return named


def for_detectors(options: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
    """`analyze`'s options, less what they give for detectors that this event lacks."""
    present = {name.upper() for name in names}
    return {
        option: {name: own for name, own in value.items() if name.upper() in present}
        if option in BY_DETECTOR and isinstance(value, Mapping)
        else value
        for option, value in options.items()
    }


def _fit(
    data: Data,
    settings: dict[str, Any],
    template: Any,
    folder: AnalysisFolder | None,
    record: Mapping[str, Any],
    show: Callable[[str], None],
    name: str,
    model: Model,
    saved: Result | None,
) -> tuple[Result, Reconstruction | None]:
    """One model's posterior, unless it was `saved`, and its waveforms. The folder gets them at once."""

    def tell(text: str) -> None:
        show(f"{name}: {text}")

    if (result := saved) is None:
        tell("compiling")
        checkpoints = folder.checkpoints(name) if folder else None
        result = infer(model, data, name=name, progress=tell, checkpoints=checkpoints, **settings)
    is_saved, reconstruction = saved and (stored_summary(saved) or not has_waveform(saved)), None
    try:
        if has_waveform(result):
            reconstruction = reconstruct(result, model, data)
            result = with_reconstruction(result, reconstruction, template)
    finally:  # a template that is refused must not cost the posterior
        if folder and not is_saved:
            folder.keep(name, result, record)
    return result, reconstruction
