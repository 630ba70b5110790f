"""What speed.py times. Each case works in the current folder, and does one job through both doors."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy
from common import PROBLEMS
from search_data import EVENTS, event_files, write_hours

import gwodds
from gwodds.model_text import find_model, parse_prior
from gwodds.models import MODELS
from gwodds.plots.gallery import result_gallery, save_plots

TIME = 1_400_000_000.0
OUT = ("--out", "out", "--overwrite")
SINE_GAUSSIAN_STUDY = """
signal = "sine_gaussian"
network.duration = 4
statistics = { older = [], matched_filter = false }
"""
CLOSED_FORM_STUDY = (Path(__file__).parents[1] / "examples/closed_form.toml").read_text()


class Case(NamedTuple):
    command: list[str]
    call: Callable  # of a seed
    prepare: Callable = lambda: None
    outcome: Callable = lambda cpu: ""  # of the warm command's CPU seconds, and what it wrote
    beside: Callable | None = None  # of the peers, and the CPU seconds of the two doors
    calls: int = 1  # for each repeat
    quick: bool = False


def summary():
    return json.loads(Path("out/summary.json").read_text())


def evidences(cpu):
    return ", ".join(
        f"ln B {fit['log_bayes_factor']:.2f} ± {fit['log_bayes_factor_error']:.2f}"
        if fit["converged"]
        else "NOT CONVERGED"
        for fit in summary()["models"].values()
    )


def flags(**options):
    """As the command line spells them. A mapping or a list is a repeated option."""
    for name, given in options.items():
        values = [f"{key}={one}" for key, one in given.items()] if isinstance(given, dict) else given
        yield from (f"--{name.replace('_', '-')}={value}" for value in np.atleast_1d(values))


def analysis(files, time, models, *, prior=None, report=False, prepare=lambda: None, **options):
    def call(seed):
        gwodds.analyze(
            {name: gwodds.read_strain(path) for name, path in files.items()},
            time,
            models=dict(map(find_model, models)),
            priors={site: parse_prior(text) for site, text in (prior or {}).items()},
            **options,
            seed=seed,
            out="api",
            overwrite=True,
            report=report,
        )

    given = flags(strain=files, time=time, model=models, prior=prior or {}, **options)
    return Case(["analyze", *given, *OUT, "--report" if report else "--no-report"], call, prepare, evidences)


def simulated(model="sine_gaussian", detectors="H1,L1,V1", snr=15, prior=None, seconds=None, **options):
    """The model on a draw from its own prior, the nearest of eight to `snr`, scaled to it."""
    files = {name: f"{name}.hdf5" for name in detectors.split(",")}

    def prepare():  # wavelets are drawn from the whole band, which must be the one that is analysed
        priors = {site: parse_prior(text) for site, text in (prior or {}).items()}
        source = gwodds.with_priors(find_model(model)[1], priors)
        setting = {
            "time": TIME,
            "psd": "aLIGO",
            "seed": 8,
            "f_min": 18,
            "sample_rate": 2048 if "wavelet" in model else 4096,
        }
        trials = gwodds.simulate_strain(source, detectors, duration=seconds, trials=8, noise=False, **setting)
        drawn = [(np.linalg.norm(list(trial.snr.values())), trial.strains) for trial in trials]
        own, signals = min(drawn, key=lambda pair: abs(pair[0] - snr))
        length = next(iter(signals.values())).duration
        (noise,) = gwodds.simulate_strain(MODELS["gaussian_noise"], detectors, duration=length, **setting)
        for name, signal in signals.items():
            values = noise.strains[name].values + signal.values * (snr / own if own else 0)
            gwodds.write_strain(gwodds.Strain(values, signal.start, signal.sample_rate, name), files[name])

    return analysis(files, TIME, [model], prior=prior, prepare=prepare, psd="aLIGO", **options)


def reference(problem, models=None, **options):
    """Problem B or C. Its API door is `infer` alone, on data that are in memory."""
    known, names = PROBLEMS[problem], ("H1", "L1", "V1")
    files, spectra = ({name: f"{name}.{suffix}" for name in names} for suffix in ("hdf5", "txt"))
    data, models = known.data, models or [known.model_name]

    def prepare():
        arrays = known.arrays
        timing = float(arrays["start_gps"]), float(arrays["sampling_frequency"])
        for name in names:
            gwodds.write_strain(gwodds.Strain(arrays[f"strain_td_{name}"], *timing, name), files[name])
            np.savetxt(spectra[name], np.column_stack([arrays["frequencies"], arrays[f"psd_{name}"]]))

    def call(seed):
        for model in [known.model, *map(MODELS.get, models[1:])]:
            gwodds.infer(model, data, seed=seed, method=options.get("method", "auto"))

    def beside(peers, whole, further):
        peer = peers.nautilus if problem == "B" else peers.cogwheel
        return (
            f"1/{peer.whole / whole:.0f} and 1/{peer.further / further:.0f} of {peer.name}'s "
            f"{peer.whole:.0f} and {peer.further:.0f} (ln B {peer.log_bayes_factor:.2f})"
        )

    case = analysis(
        files,
        data.network.reference_time,
        models,
        prior=known.priors,
        prepare=prepare,
        psd=spectra,
        **options,
    )
    return case._replace(call=call, beside=beside, calls=1 if "method" in options else 4)


def real(event, *models):
    return analysis(event_files(event), EVENTS[event], list(models))


def study(text, trials):
    """`trials` in each of its groups."""

    def made():
        return sum(gwodds.load_study("out").sizes.values())

    return Case(
        ["study", "study.toml", f"--trials={trials}", *OUT],
        lambda seed: gwodds.read_study("study.toml").run(trials=trials, seed=seed, out="api", overwrite=True),
        lambda: Path("study.toml").write_text(text),
        lambda cpu: f"{made():,} trials, {1000 * cpu / made():.2f} CPU ms each",
        lambda peers, whole, _: f"{whole / made() / peers.bilby_call:.2f} bilby calls each",
    )


def false_alarms():
    """If the rates are right, the candidates' expected counts of false alarms are a unit Poisson process."""
    expected = pd.read_csv("out/candidates.csv").false_alarm_rate.to_numpy() * summary()["livetime"]
    counts = ", ".join(f"{np.sum(expected <= mean)} for {mean}" for mean in (1, 10, 100, 500))
    return f"{counts} expected; p = {scipy.stats.kstest(expected[:-1] / expected[-1], 'uniform').pvalue:.2f}"


def search(hours):
    def call(seed):
        files = {name: sorted(Path().glob(f"{name}-*.hdf5")) for name in ("H1", "L1")}
        gwodds.search(files, follow_up=0, seed=seed, out="api", overwrite=True)

    return Case(
        ["search", "--strain=H1=H1-*.hdf5", "--strain=L1=L1-*.hdf5", "--follow-up=0", *OUT],
        call,
        lambda: write_hours(Path(), hours, seed=hours),
        lambda cpu: f"{summary()['livetime'] / cpu:.0f} times real time; {false_alarms()}",
    )


def simulation(model, trials):
    def call(seed):
        for trial in gwodds.simulate_strain(MODELS[model], trials=trials, seed=seed):
            for name, strain in trial.strains.items():
                gwodds.write_strain(strain, f"{name}.hdf5", overwrite=True)

    return Case(["simulate", f"--model={model}", f"--trials={trials}", *OUT], call)


def of_saved(command, use):
    """Something done with the saved result of an analysis."""
    source = simulated()

    def prepare():
        source.prepare()
        source.call(0)

    return Case(command, lambda _: use(gwodds.load_result("api/sine_gaussian.nc")), prepare)


def quick(case):
    return case._replace(quick=True)


def plots(result):
    list(save_plots(result_gallery(result, None, {}, False), Path("figures"), "png", overwrite=True))


BOTH = ["sine_gaussian", "glitch"]
FIXED = dict.fromkeys(("ra", "dec", "geocent_time"), "0") | {"hrss": "1e-22"}
NARROW = {"frequency": "Uniform(140, 160)", "Q": "Uniform(8, 10)"}
WIDE = {"frequency": "LogUniform(25, 1000)", "Q": "Uniform(2, 60)"}
# Those that need more than a name: a table of waveforms, or a narrower band.
LEFT_OUT = ("physical_waveforms", "injection_set")
STARS = {"chirp_mass": "Uniform(1.18, 1.21)"}

CASES = {
    "B/sine_gaussian": quick(reference("B")),
    "B/with-glitch": reference("B", BOTH),
    "B/with-report": reference("B", BOTH, report=True)._replace(calls=1),
    "B/nested": reference("B", method="nested"),
    "B/nuts": reference("B", method="nuts"),
    "C/aligned_binary": reference("C"),
    "C/nested": reference("C", method="nested")._replace(beside=None),
    "C/nuts": reference("C", method="nuts")._replace(beside=None),
    "real/GW150914": real("GW150914", *BOTH),
    "real/GW150914-wavelets": real("GW150914", "wavelets", "wavelet_glitch"),
    "size/1-detector": quick(simulated(detectors="L1")),
    "size/5-detectors": simulated(detectors="H1,L1,V1,K1,I1"),
    "size/1-s": simulated(duration=1, prior=NARROW),
    "size/128-s": simulated(seconds=160, duration=128),
    "size/SNR-5": quick(simulated(snr=5)),
    "size/SNR-100": simulated(snr=100),
    "size/narrow-prior": simulated(prior=NARROW),
    "size/wide-prior": simulated(prior=WIDE),
    **{f"model/{name}": simulated(name, "H1,L1") for name in MODELS if name not in LEFT_OUT},
    "model/neutron_stars": simulated("neutron_stars", snr=30, prior=STARS, f_min=24),
    "route/exact": simulated("gaussian_burst", prior=FIXED, method="exact"),
    "route/joint": simulated("aligned_binary+blip", "H1,L1", prior=PROBLEMS["C"].priors),
    "route/reweighted": simulated("sine_gaussian+student_noise", "H1,L1"),
    **{
        f"{method}/{name}": simulated(name, "H1,L1", method=method)
        for method in ("nested", "nuts")
        for name in ("ringdown", "gaussian_pulse", "blip")
    },
    "simulate/1-burst": quick(simulation("sine_gaussian", 1)),
    "simulate/100-bursts": simulation("sine_gaussian", 100),
    "simulate/10-binaries": simulation("aligned_binary", 10),
    "study/small": quick(study(SINE_GAUSSIAN_STUDY, 200)),
    "study/sine_gaussian": study(SINE_GAUSSIAN_STUDY, 5000),
    "study/closed-form": study(CLOSED_FORM_STUDY, 40_000),
    "study/a-million": study(CLOSED_FORM_STUDY, 333_400),
    "search/1-hour": quick(search(1)),
    "search/10-hours": search(10),
    "check/sine_gaussian": Case(
        ["check", "sine_gaussian", *OUT], lambda _: gwodds.check(MODELS["sine_gaussian"])
    ),
    "saved/load-and-export": quick(
        of_saved(
            ["export", "api", "--out=draws.csv", "--overwrite"],
            lambda result: gwodds.write_posterior(result, "draws.csv", overwrite=True),
        )
    ),
    "saved/sky-map": of_saved(
        ["export", "api", "--out=sky.fits", "--overwrite"],
        lambda result: gwodds.write_sky_map(result, "sky.fits", overwrite=True),
    ),
    "saved/plots": quick(of_saved(["plot", "api", *OUT], plots)),
}
