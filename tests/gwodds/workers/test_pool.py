"""The ordered map in threads, and what is refused before any cluster starts."""

import socket
import subprocess
import sys
import threading
import time
from contextlib import closing
from itertools import count, islice
from types import SimpleNamespace

import pytest

from gwodds.models import InputError
from gwodds.studies.runner import _tasks
from gwodds.workers import pool
from gwodds.workers.packing import pack
from gwodds.workers.pool import Pool, open_pool


def test_results_come_in_order_and_others_pass_a_slow_task_only_so_far():
    taken, passed = [], threading.Event()

    def task(number):
        if number == 10:
            passed.set()
        if number == 0:
            assert passed.wait(30)
            time.sleep(0.05)
            return len(taken)
        return number

    with closing(Pool(2).map(task, (taken.append(n) or n for n in count()))) as results:
        ahead, *rest = islice(results, 50)
    assert 10 < ahead <= 16
    assert rest == list(range(1, 50))


@pytest.mark.parametrize("workers", [1, 8, 1000])
def test_a_studys_tasks_are_whole_batches_that_cover_its_trials_once(workers):
    tasks = list(_tasks(range(128, 3_000_001), 128, SimpleNamespace(size=workers)))
    assert [task.start for task in tasks] == [128, *(task.stop for task in tasks[:-1])]
    assert tasks[-1].stop == 3_000_001
    assert all(task.start % 128 == 0 for task in tasks)
    assert len(tasks[-1]) <= 128 <= len(tasks[0]) == 128 * {1: 1, 8: 2, 1000: 11}[workers]


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ((0, None, None), "whole number from 1"),
        ((10**6, None, None), "give a scheduler"),
        ((2, "tcp://127.0.0.1:1", None), "only one"),
        ((None, "8786", None), "not a scheduler's address"),
        ((None, "", None), "not a scheduler's address"),
        ((None, None, "a cluster"), "distributed.Client"),
    ],
)
def test_a_bad_choice_of_workers_is_refused(choice, message):
    with pytest.raises(InputError, match=message), open_pool(*choice, print):
        pass


def test_a_scheduler_that_is_not_there_is_named():
    with socket.socket() as closed:  # bound, so that nothing else has the port, but not listening
        closed.bind(("127.0.0.1", 0))
        address = "tcp://{}:{}".format(*closed.getsockname())
        with (
            pytest.raises(InputError, match=f"{address} cannot be reached"),
            open_pool(None, address, None, str),
        ):
            pass


def test_the_extra_is_named_when_it_is_missing_and_not_imported_when_it_is_not_needed(monkeypatch):
    monkeypatch.setattr(pool, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"'\.\[dask\]'"), open_pool(2, None, None, print):
        pass
    script = (
        "import sys; sys.modules.update(distributed=None, dask=None, cloudpickle=None)\n"
        "from gwodds import Study, analyze_events, calibrate, search\n"
        "from gwodds.workers.pool import open_pool\n"
        "with open_pool(None, None, None, print, 2) as pool: assert list(pool.map(abs, [-1])) == [1]"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_function_that_cannot_travel_says_so():
    lock = threading.Lock()
    with pytest.raises(InputError, match=r"cannot be sent.*lock"):
        pack(lambda _: lock.locked())
