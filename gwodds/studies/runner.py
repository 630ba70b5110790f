"""Stream a study's trials through a pool and onto disk, with only a few batches in memory."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import timedelta
from itertools import chain
from typing import TYPE_CHECKING

from threadpoolctl import threadpool_limits

from gwodds.studies.fingerprint import fingerprint
from gwodds.studies.store import StudyFolder
from gwodds.studies.trial_maker import TrialMaker
from gwodds.studies.trials_file import Columns
from gwodds.workers.pool import Pool

if TYPE_CHECKING:
    from gwodds.studies.study import Study

CHUNK_SECONDS = 5.0  # of work: the most that an interruption loses, besides the batches in hand
_MOST_BATCHES = 64  # in a task


def run_trials(study: "Study", folder: StudyFolder, pool: Pool, show: Callable[[str], None]) -> None:
    """Bring the folder's trials.nc to the study's number of trials."""
    started, total = time.process_time(), study.trials
    show("building the statistics")
    maker = TrialMaker(study)

    # The cores go to batches, and rounding must not vary with their number.
    with threadpool_limits(1, "blas"):
        # In one thread, because it compiles; and before the folder is touched, because it may fail.
        show("the first trials")
        opening = maker(first := range(min(maker.batch_size, total)))
        with folder.claimed(fingerprint(study, maker), opening, total) as (done, earlier_seconds):
            # A short last batch is made again, so that an extended study has the batches of a direct one.
            start = saved = done = done if done == total else done - done % maker.batch_size
            later = pool.map(maker, _tasks(range(max(start, first.stop), total), maker.batch_size, pool))
            held: list[Columns] = []
            began = last_saved = time.monotonic()
            with closing(later):
                for count, columns in enumerate(chain([opening] * (start == 0), later)):
                    held.append(columns)
                    done, now = done + len(next(iter(columns.values()))), time.monotonic()
                    if done == total or now - last_saved >= CHUNK_SECONDS:
                        spent = time.process_time() - started + pool.cpu_seconds
                        folder.keep(range(saved, done), held, earlier_seconds + spent)
                        held, saved, last_saved = [], done, now
                    left = timedelta(seconds=round((total - done) * (now - began) / (done - start)))
                    show(f"{done:,} of {total:,} trials" + f", {left} left" * (count > 0))
            show("writing the trials")
            folder.finish(list(opening), total, maker.about(opening))


def _tasks(trials: range, batch_size: int, pool: Pool) -> Iterator[range]:
    """Whole batches: more for more workers, lest the scheduler fall behind, and fewer towards the end."""
    while trials:
        workers = pool.size
        batches = max(min(workers // 4, _MOST_BATCHES, len(trials) // (2 * workers * batch_size)), 1)
        yield trials[: batches * batch_size]
        trials = trials[batches * batch_size :]
