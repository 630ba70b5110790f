"""cogwheel's side of higher_modes.py, run in its own environment, with the settings that are fastest on C."""

from pathlib import Path

import numpy as np
from astropy.utils import iers
from cogwheel import data, likelihood, posterior, sampling

iers.conf.auto_download = False
saved = np.load("event.npz")
event = data.EventData(
    "event", saved["frequencies"], saved["strain"], saved["filter"], "HL", float(saved["time"]), 2.0
)
fit = posterior.Posterior.from_event(
    event,
    30.0,
    "IMRPhenomXPHM",
    "IntrinsicLVCPrior",
    prior_kwargs={"mchirp_range": (20.0, 45.0), "q_min": 0.25, "f_ref": 20.0},
    likelihood_kwargs={"coherent_score": {"lookup_table": likelihood.LookupTable(d_luminosity_max=4000.0)}},
    ref_wf_finder_kwargs={"time_range": (-0.1, 0.1), "f_ref": 20.0},
)
fit.likelihood.asd_drift = None
sampler = sampling.Nautilus(fit, run_kwargs={"n_live": 300, "n_eff": 2000, "n_networks": 1, "verbose": False})
sampler._run()  # `run` adds a profiler and checkpoints
draws = sampler.load_samples()
np.savez(Path("draws.npz"), **{name: draws[name] for name in ("weights", "mchirp", "d_luminosity")})
