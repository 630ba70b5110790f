"""Wavelets as a signal against wavelets as glitches, on real events, real glitches and pairs of glitches.

GWODDS_TEST_DATA=... python benchmarks/wavelet_events.py events|glitches|pairs [NAME...]
"""

import sys
import time
import warnings
from dataclasses import replace
from itertools import combinations

import numpy as np
from common import shared
from search_data import EVENTS, conditioned_stretch, event_files

import gwodds
from gwodds.compile_cache import enable_compile_cache
from gwodds.inference.engine import NotConvergedWarning
from gwodds.models import Data, make_network, wavelet_glitch, wavelets

FRAME = "data/glitches/H-H1_GWOSC_O3b_4KHZ_R1-1266281937-128.gwf"
GLITCHES = {  # the source, the detector and the time
    "GW170814 blip": ("GW170814", "L1", 1186741855.769),
    "O3 blip": ("glitches/GW191222_033537", "H1", 1261020922.793),
    "repeating": ("glitches/GW190514_065416", "H1", 1241852049.113),
    "scattered 1": ("glitches/GW190514_065416", "L1", 1241852048.6),
    "scattered 2": ("glitches/GW190513_205428", "L1", 1241816076.8),
    "after the loudest": (FRAME, "H1", 1266281984.25),
    "loudest": (FRAME, "H1", 1266281982.661),
}
FEW = 200  # effective draws, where only the evidence is wanted
BAND = {"f_min": 20, "f_max": 448}  # that all the glitches' files hold


def strains_of(source):
    if source == FRAME:
        return {"H1": gwodds.read_strain(shared() / FRAME, "H1")}
    if source in EVENTS:
        return {name: gwodds.read_strain(path, name) for name, path in event_files(source).items()}
    return conditioned_stretch(source, edge=5 if "191222" in source else None)[0]  # its blip is 7.7 s in


def show(result):
    counts = [f"{row.median:.0f}" for name, row in result.intervals().items() if name.endswith("count")]
    error = f"± {result.log_bayes_factor_error:.2f}" if result.converged else "(not converged)"
    return f"{result.log_bayes_factor:.1f} {error} | {', '.join(counts)}"


def weigh(name, strains, gps, ess):
    began = time.process_time()
    analysis = gwodds.analyze(strains, gps, models=[wavelets, wavelet_glitch], ess=ess)
    signal, glitch = analysis.results.values()
    snr = ", ".join(f"{detector} {value:.0f}" for detector, value in signal.detector_snr.items())
    print(
        f"| {name} | {snr} | {show(signal)} | {show(glitch)} | {analysis.verdict} "
        f"| {time.process_time() - began:.0f} |",
        flush=True,
    )
    for result in signal, glitch:
        print(" ", result, result.diagnostics, result.parts, result.notes, file=sys.stderr)


def events(names):
    for name in names or ("GW150914", "GW170814", "GW190521"):
        weigh(name, strains_of(name), EVENTS[name], FEW)


def glitches(names):
    for name in names or GLITCHES:
        source, _, gps = GLITCHES[name]
        weigh(name, strains_of(source), gps, FEW)


def placed(rows):
    """Single detectors' data, as if they came from H1 and L1 at once."""
    network = make_network(("H1", "L1")[: len(rows)], **BAND)
    whitening = np.vstack([row.network.whitening for row in rows])
    return Data(replace(network, whitening=whitening), np.vstack([row.whitened for row in rows]))


def alone(source, detector, gps, centre=True):
    """One detector's data, with their peak at the reference time, and their ln B as a glitch."""
    strain = {detector: strains_of(source)[detector]}
    data = gwodds.condition(strain, gps, **BAND).data
    if centre:
        times = np.linspace(-0.1, 0.1, 401)
        envelope = np.abs(np.exp(2j * np.pi * np.outer(times, data.network.frequencies)) @ data.whitened[0])
        data = gwodds.condition(strain, gps + times[envelope.argmax()], **BAND).data
    return data, gwodds.infer(wavelet_glitch, placed([data]), ess=FEW).log_bayes_factor


def coherence(one, other):
    """ln B of a signal against a glitch in both."""
    result = gwodds.infer(wavelets, placed([one[0], other[0]]), ess=FEW)
    return result.log_bayes_factor - one[1] - other[1], result.converged


def pairs(names):
    """Each pair has its peaks at the same instant, which favours the signal."""
    both = [alone("GW150914", detector, EVENTS["GW150914"], centre=False) for detector in ("H1", "L1")]
    reference = coherence(*both)[0]
    print(f"GW150914: {reference:.1f}", flush=True)
    found = {name: alone(*GLITCHES[name]) for name in names or GLITCHES}
    values = []
    for one, other in combinations(found, 2):
        value, converged = coherence(found[one], found[other])
        values.append(value)
        print(f"{one} and {other}: {value:.1f}{'' if converged else ' (not converged)'}", flush=True)
    print(f"{np.sum(np.array(values) < reference)} of {len(values)} rank below GW150914")


if __name__ == "__main__":
    enable_compile_cache()
    warnings.simplefilter("ignore", NotConvergedWarning)
    {"events": events, "glitches": glitches, "pairs": pairs}[sys.argv[1]](sys.argv[2:])
