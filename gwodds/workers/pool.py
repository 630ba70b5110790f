"""An ordered map that runs only a little ahead of its reader, here or on a cluster."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib.util import find_spec
from numbers import Integral
from threading import Event
from typing import TYPE_CHECKING, Any

from gwodds.inference.batching import usable_cores
from gwodds.models.errors import InputError

if TYPE_CHECKING:
    from distributed import Client

_UNFINISHED, _UNREAD = 2, 8  # tasks for each worker. The second lets others pass a slow one
_WORKERS_PER_CORE = 4
RECOUNT_SECONDS = 1.0  # workers come and go


class LostTaskError(InputError):
    """A task whose workers kept dying."""


class Pool:
    """Threads of this process. With one, each task runs in its reader's own thread."""

    is_local = True

    def __init__(self, threads: int = 1) -> None:
        self._size = threads
        self.cpu_seconds = 0.0  # of the finished tasks, in other processes

    @property
    def size(self) -> int:
        """How many tasks can run at once."""
        return self._size

    def map[Item, Out](
        self,
        task: Callable[[Item], Out],
        items: Iterable[Item],
        if_lost: Callable[[LostTaskError], Out] | None = None,
    ) -> Generator[Out]:
        """`task` of each item, in order. Close the generator to stop the work.

        `task` holds all that the items share. A worker unpickles it once, so its ``__reduce__`` can leave
        compiled state out, to be built there. `if_lost` stands in for an item that kills its workers.
        """
        if self.is_local and self.size == 1:
            yield from map(task, items)
            return
        pending: deque[Any] = deque()
        changed = Event()

        def has_room() -> bool:
            unfinished = sum(not future.done() for future in pending)
            return unfinished < _UNFINISHED * (size := self.size) and len(pending) < _UNREAD * size

        def results_until(enough: Callable[[], bool]) -> Iterator[Out]:
            while True:
                changed.clear()
                if pending and pending[0].done():
                    try:
                        yield self._result(pending.popleft())
                    except LostTaskError as error:
                        if if_lost is None:
                            raise
                        yield if_lost(error)
                elif enough():
                    return
                else:
                    changed.wait(RECOUNT_SECONDS)

        with self._submitting(task, pending) as submit:
            for item in items:
                pending.append(submit(item))
                pending[-1].add_done_callback(lambda _: changed.set())
                yield from results_until(has_room)
            yield from results_until(lambda: not pending)

    @contextmanager
    def _submitting(self, task: Callable[[Any], Any], pending: Iterable[Any]) -> Iterator[Callable[..., Any]]:
        """Yield what makes a future of an item. At the end, drop the futures that are still `pending`."""
        threads = ThreadPoolExecutor(self.size)
        try:
            yield lambda item: threads.submit(task, item)
        finally:
            threads.shutdown(cancel_futures=True)

    def _result(self, future: Any) -> Any:
        return future.result()


@contextmanager
def open_pool(
    workers: int | None,
    scheduler: str | None,
    client: "Client | None",
    show: Callable[[str], None],
    most_threads: int = 1,
) -> Iterator[Pool]:
    """The Dask cluster that one of the three arguments names; without any, a thread for each core."""
    if not (given := sum(choice is not None for choice in (workers, scheduler, client))):
        yield Pool(min(usable_cores(), most_threads))
        return
    if given > 1:
        raise InputError("Give only one of workers, scheduler and client.")
    most = _WORKERS_PER_CORE * usable_cores()
    if workers is not None and not (isinstance(workers, Integral) and 1 <= workers <= most):
        raise InputError(
            f"workers must be a whole number from 1 to {most}, on these {usable_cores()} cores (given: "
            f"{workers!r}). For more machines, give a scheduler."
        )
    if not (find_spec("distributed") and (workers is None or find_spec("cryptography"))):
        raise InputError("Workers and schedulers need Dask. In gwodds's clone, run: pip install '.[dask]'")
    from gwodds.workers.dask_pool import DaskPool, connect

    show("starting the workers" if workers else "reaching the scheduler")
    with connect(workers, scheduler, client) as connected:
        yield DaskPool(connected, show)
