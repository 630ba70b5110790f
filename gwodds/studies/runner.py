"""Stream a study's trials through threads and onto disk, with only a few batches in memory."""

import os
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta
from itertools import chain
from typing import TYPE_CHECKING

from threadpoolctl import threadpool_limits

from gwodds.studies.fingerprint import fingerprint
from gwodds.studies.store import Columns, StudyFolder
from gwodds.studies.trial_maker import TrialMaker

if TYPE_CHECKING:
    from gwodds.studies.study import Study

CHUNK_SECONDS = 5.0  # of work: the most that an interruption loses, besides the batches in hand
_MOST_THREADS = 8  # beyond this they mostly wait for the interpreter


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _MOST_THREADS)


def run_trials(study: "Study", folder: StudyFolder, workers: int, show: Callable[[str], None]) -> None:
    """Bring the folder's trials.nc to the study's number of trials."""
    started, total = time.process_time(), study.trials
    show("building the statistics")
    maker = TrialMaker(study)

    def batch_at(first: int) -> range:
        return range(first, min(first + maker.batch_size, total))

    # The cores go to batches, and rounding must not vary with their number.
    with threadpool_limits(1, "blas"):
        # In one thread, because it compiles; and before the folder is touched, because it may fail.
        show("the first trials")
        opening = maker(batch_at(0))
        with folder.claimed(fingerprint(study, maker), opening, total) as (done, earlier_seconds):
            # A short last batch is made again, so that an extended study has the batches of a direct one.
            start = saved = done if done == total else done - done % maker.batch_size
            firsts = range(start, total, maker.batch_size)
            later = _in_order(maker, (batch_at(first) for first in firsts if first), workers)
            held: list[Columns] = []
            began = last_saved = time.monotonic()
            with closing(later):
                for first, columns in zip(firsts, chain([opening] * (start == 0), later), strict=True):
                    held.append(columns)
                    done, now = batch_at(first).stop, time.monotonic()
                    if done == total or now - last_saved >= CHUNK_SECONDS:
                        folder.keep(range(saved, done), held, earlier_seconds + time.process_time() - started)
                        held, saved, last_saved = [], done, now
                    left = timedelta(seconds=round((total - done) * (now - began) / (done - start)))
                    show(f"{done:,} of {total:,} trials" + f", {left} left" * (first > start))
            show("writing the trials")
            folder.finish(list(opening), total, maker.about(opening))


def _in_order(
    task: Callable[[range], Columns], batches: Iterable[range], workers: int
) -> Generator[Columns, None, None]:
    """`map`, on threads. Unlike the executor's own, it runs only a little ahead of its reader."""
    pool = ThreadPoolExecutor(workers)
    pending: deque[Future[Columns]] = deque()
    try:
        for batch in batches:
            pending.append(pool.submit(task, batch))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
