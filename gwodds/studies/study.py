"""A study: a population, its noise, and the statistics to measure on the same trials."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from numbers import Real
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from gwodds.inference.batching import MOST_THREADS
from gwodds.io.files import PathLike
from gwodds.model_text import naming
from gwodds.models import Box, Data, InputError, Model, Network, gaussian_noise
from gwodds.studies.questions import Questions
from gwodds.studies.real_strain import RealNoise, network_of
from gwodds.studies.result import StudyResult
from gwodds.studies.runner import run_trials
from gwodds.studies.statistics import check_names
from gwodds.studies.store import StudyFolder
from gwodds.studies.trials_file import load_study
from gwodds.workers.pool import open_pool

if TYPE_CHECKING:
    from distributed import Client

MAX_TRIALS = 10**8


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """What to simulate and what to measure. The Bayes factor of `signal` against `noise` always is.

    Args:
        signal: The population that makes the signal trials.
        network: A `Network`, for simulated noise; or `real_noise(...)`, for stretches of real strain.
        noise: Makes the noise of every trial. With real strain it is only what the Bayes factor assumes.
        name: The report's title.
        trials: The number of noise trials, and of signal trials.
        seed: Trial i of each group depends only on the seed and i.
        older: Names of older statistics. By default, all that the network allows.
        box: The older statistics' box in time and frequency. By default it comes from the signal's prior.
        matched_filter: Whether to measure the bank over `signal`. By default, if one can be built.
        bayes_factors: Further ones by name: a signal model, or a mapping with any of ``signal``, ``noise``
            and ``signal_in_noise``.
        matched_filters: Banks over other populations, by name.
        functions: By name. Each takes one trial's `Data`, and returns a number that is larger for a signal.
        questions: The thresholds and rates to report.
    """

    signal: Model
    network: Network | RealNoise
    _: KW_ONLY
    noise: Model = gaussian_noise
    name: str = "Study"
    trials: int = 10_000
    seed: int = 0
    older: Sequence[str] | None = None
    box: Box | None = None
    matched_filter: bool | None = None
    bayes_factors: Mapping[str, Model | Mapping[str, Any]] = field(default_factory=dict)
    matched_filters: Mapping[str, Model] = field(default_factory=dict)
    functions: Mapping[str, Callable[[Data], float]] = field(default_factory=dict)
    questions: Questions = field(default_factory=Questions)

    def __post_init__(self) -> None:
        if not isinstance(self.network, Network | RealNoise):
            raise InputError("A study's network comes from make_network(...) or real_noise(...).")
        if not (callable(self.signal) and callable(self.noise)):
            raise InputError("A study's signal and noise are models, such as gwodds.models.sine_gaussian.")
        if not isinstance(self.questions, Questions):
            raise InputError("Give a study's questions as gwodds.Questions(...).")
        object.__setattr__(self, "trials", _whole("trials", self.trials, 1, MAX_TRIALS))
        object.__setattr__(self, "seed", _whole("seed", self.seed, 0, 2**63 - 1))
        check_names(self)
        with naming("questions"):
            self.questions.false_alarms(self.trial_duration)

    @property
    def setup(self) -> Network:
        """The network that the models see."""
        return network_of(self.network)

    @property
    def trial_duration(self) -> float:
        """The seconds of arrival time that one trial covers."""
        return 2 * self.setup.window

    def run(
        self,
        *,
        trials: float | None = None,
        seed: int | None = None,
        out: PathLike | None = None,
        report: bool = True,
        overwrite: bool = False,
        resume: bool = False,
        workers: int | None = None,
        scheduler: str | None = None,
        client: "Client | None" = None,
        progress: Callable[[str], None] | None = None,
    ) -> StudyResult:
        """Make the trials and measure them: by default in a thread for each core, up to 8.

        Args:
            trials: In place of the study's.
            seed: In place of the study's.
            out: A folder for ``trials.nc``, ``summary.json`` and, with `report`, ``report.html``.
                Without one the trials are returned in memory.
            overwrite: Replace those files if they exist.
            resume: Keep the trials that an interrupted or smaller run of the same study left there.
            workers: Start this many Dask workers on this machine.
            scheduler: The address of a Dask scheduler, whose workers do the work.
            client: A ``distributed.Client``, whose workers do the work. None of the three changes a result.
            progress: Called with a line of text as the work goes on.
        """
        given: dict[str, Any] = {"trials": trials, "seed": seed}
        study = replace(self, **{name: value for name, value in given.items() if value is not None})
        show = progress or (lambda _: None)

        def fill(folder: StudyFolder) -> None:
            with open_pool(workers, scheduler, client, show, MOST_THREADS) as pool:
                run_trials(study, folder, pool, show)

        if out is None:
            if resume:
                raise InputError("To resume, give the folder that holds the trials (out).")
            with TemporaryDirectory() as scratch:
                fill(StudyFolder(Path(scratch)))
                return load_study(scratch, in_memory=True)
        fill(folder := StudyFolder(Path(out), overwrite=overwrite, resume=resume))
        result = load_study(out)
        show("summarising")
        folder.write_summary(result.summary())
        if report:
            from gwodds.studies.report import study_report  # matplotlib is slow to import

            show("writing the report")
            folder.write_report(study_report(result))
        return result

    def __repr__(self) -> str:
        return f"Study({self.name!r}, {self.trials:,} trials in {', '.join(self.setup.names)})"


def _whole(name: str, value: Any, low: int, high: int) -> int:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and low <= value <= high and value % 1 == 0):
        raise InputError(f"{name} must be a whole number from {low} to {high:,} (given: {value!r}).")
    return int(value)
