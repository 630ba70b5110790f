"""A batch of a study's trials, from their random numbers to their statistics, as one self-contained task."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import jax
import numpy as np
from numpy.typing import NDArray

from gwodds.inference.batching import groups, on_cpu, rows_for_device, rows_within
from gwodds.model_text import naming
from gwodds.models import InputError, gaussian_noise
from gwodds.simulation import Simulator
from gwodds.studies.parameters import DISTANCE, derived, member_names, of_present_site, without_idle
from gwodds.studies.real_strain import RealNoise
from gwodds.studies.statistics import Statistics, label
from gwodds.studies.trials_file import Columns

if TYPE_CHECKING:
    from gwodds.studies.study import Study

_BATCH_BINS, _LARGEST_BATCH = 2**18, 128
_STREAMS = ("noise", "signal", "excess", "noise under signals", "inflation")
_NOISE_SCOPE = "noise."


class TrialMaker:
    """Call it with the numbers of some trials, from any thread, for those trials of every group."""

    def __init__(self, study: "Study", batch_size: int | None = None) -> None:
        self._study, network = study, study.setup
        self._real = study.network if isinstance(study.network, RealNoise) else None
        self._is_gaussian = self._real is None and study.noise is gaussian_noise
        self._simulate_in(None)
        self.statistics = Statistics(study)
        usual = rows_within(_BATCH_BINS, bins := network.whitening.size, _LARGEST_BATCH)
        # A GPU's batch of trials that are worked on one by one would go for hours unsaved.
        self.batch_size = batch_size or (
            rows_for_device(usual, bins) if self.statistics.takes_groups else usual
        )
        if not on_cpu():
            self._simulate_in(self.batch_size)
        older = self.statistics.older
        self._excess = older.excess if self._is_gaussian and older and "energy" in older.names else None
        self.groups = ("noise", "signal", "excess") if self._excess else ("noise", "signal")
        root = jax.random.key(study.seed)
        self._keys = {stream: jax.random.fold_in(root, index) for index, stream in enumerate(_STREAMS)}

    def _simulate_in(self, rows: int | None) -> None:
        study, network = self._study, self._study.setup
        with naming("signal"):
            self._signal = Simulator(
                study.signal, network, noise=self._is_gaussian, log_priors_of=[DISTANCE], rows=rows
            )
        with naming("noise"):
            self._noise = Simulator(study.noise, network, rows=rows)

    def __reduce__(self) -> Any:
        return TrialMaker, (self._study, self.batch_size)

    def __call__(self, trials: range) -> Columns:
        batches = [self._batch(group) for group in groups(trials, self.batch_size)]
        return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}

    def _batch(self, trials: range) -> Columns:
        batch: Columns = {}
        for group in self.groups:
            whitened, columns = self.simulate(group, trials)
            columns |= self.statistics(whitened, group, trials, self.batch_size)
            if self._excess:
                columns["weights/excess_log_ratio"] = self._excess.log_ratio(whitened)
            batch |= {f"{group}/{name}": column for name, column in columns.items()}
        return batch

    def simulate(self, group: str, trials: range) -> tuple[NDArray[np.complex128], Columns]:
        """Whitened strain [trial, detector, bin], and the record of what made it."""
        if group != "signal":
            whitened, columns = self._background(group, trials)
            if group == "excess" and self._excess:
                whitened = self._excess.inflate(
                    np.asarray(whitened), self._uniform("inflation", trials, 1)[:, 0]
                )
            return whitened, columns
        with naming("signal"):
            drawn = self._signal(self._keys[group], trials)
        parameters = without_idle(drawn.parameters)
        columns = {f"parameters/{name}": values for name, values in parameters.items()}
        columns |= {f"derived/{name}": values for name, values in derived(drawn, parameters).items()}
        if self._is_gaussian:
            return drawn.whitened, columns
        # Drawn apart, so that a glitch is no part of the signal's SNR.
        noise, record = self._background("noise under signals", trials)
        if clash := sorted(set(record) & set(columns)):
            raise InputError(f"The signal and the noise both have {clash[0]}. Rename the signal's.")
        return drawn.whitened + noise, columns | record

    def about(self, batch: Columns) -> dict[str, Any]:
        """The record of the study that goes with its trials."""
        study, network, older = self._study, self._study.setup, self.statistics.older
        prefix = "signal/parameters/"
        parameters = {name.removeprefix(prefix): batch[name] for name in batch if name.startswith(prefix)}
        settings = {
            "duration": network.duration,
            "window": network.window,
            "band": [network.bins.start / network.duration, network.bins.stop / network.duration],
            "routes": self.statistics.routes,
        }
        return {
            "name": study.name,
            "seed": study.seed,
            "detectors": list(network.names),
            "noise": "real strain" if self._real else label(study.noise),
            "signal": label(study.signal),
            "trial_duration": study.trial_duration,
            "optimal": self._real is None,
            "independent_stretches": self._real.independent_stretches if self._real else None,
            "members": member_names(parameters, self._signal.program),
            "statistics": self.statistics.descriptions,
            "settings": settings | (older.settings if older else {}),
            "strain": self._real.record if self._real else None,
            "notes": [
                *self.statistics.notes,
                *self._time_notes(parameters),
                *getattr(self._real, "notes", ()),
            ],
            "questions": asdict(study.questions),
        }

    def _background(self, stream: str, trials: range) -> tuple[NDArray[np.complex128], Columns]:
        if self._real:
            whitened, parameters = self._real.cut(self._uniform(stream, trials, len(self._real.detectors)))
        else:
            with naming("noise"):
                drawn = self._noise(self._keys[stream], trials)
            whitened, parameters = drawn.whitened, without_idle(drawn.parameters)
        return whitened, {f"parameters/{_NOISE_SCOPE}{name}": values for name, values in parameters.items()}

    def _uniform(self, stream: str, trials: range, width: int) -> NDArray[np.float64]:
        """[trial, width], from the trials' own places in one long sequence."""
        sequence = np.random.PCG64([_STREAMS.index(stream), self._study.seed])
        return np.random.Generator(sequence.advance(trials.start * width)).random((len(trials), width))

    def _time_notes(self, parameters: Columns) -> list[str]:
        times, covered = of_present_site("geocent_time", parameters), self._study.trial_duration
        if times is None or len(times := times[np.isfinite(times)]) < 16:
            return []
        if covered / 2 <= (spread := np.ptp(times)) <= covered:
            return []
        return [
            f"The signals arrive within about {spread:.2g} s, but false-alarm rates take a trial to cover "
            f"twice the window, {covered:g} s. Set the window, and leave geocent_time its own prior."
        ]
