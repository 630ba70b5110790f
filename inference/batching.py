"""Batches that suit the device, and compile once whatever the number of rows."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

BATCH = 512
WIDE_VECTORS = {"xla_cpu_prefer_vector_width": 512}  # a sixth faster where the CPU has them
_BYTES_PER_BIN = 3000  # room for the temporaries of several threads
_MOST_DEVICE_ROWS = 4096
MOST_THREADS = 8  # beyond this they mostly wait for the interpreter


def usable_cores() -> int:
    return os.process_cpu_count() or 1


def threads_here() -> int:
    """How many threads a step may use. One that runs in a thread or a worker has its share already."""
    return min(usable_cores(), MOST_THREADS) if threading.current_thread() is threading.main_thread() else 1


def on_cpu() -> bool:
    """Whether compiled code runs on the CPU here and now."""
    chosen = jax.config.jax_default_device or jax.default_backend()
    return bool(getattr(chosen, "platform", chosen) == "cpu")


def rows_within(budget: int, bins: int, most: int) -> int:
    """The largest power of two of rows, from 1 to `most`, that hold no more than `budget` values."""
    return min(most, 1 << max(budget // bins, 1).bit_length() - 1)


def rows_for_device(cpu_rows: int, bins: int) -> int:
    """How many rows of `bins` to take at once: on a GPU, as many as suit its memory."""
    return cpu_rows if on_cpu() else rows_within(_device_bytes() // _BYTES_PER_BIN, bins, _MOST_DEVICE_ROWS)


def _device_bytes() -> int:
    """JAX's own allocator knows; with another, assume a small card."""
    return int((jax.devices()[0].memory_stats() or {}).get("bytes_limit", 2**33))


def one_at_a_time(function: Callable[..., Any]) -> Any:
    """Keep `function` out of a CPU's batches: there one waveform stays in the cache, and many do not."""
    sequential: Any = jax.custom_batching.sequential_vmap
    return sequential(function) if on_cpu() else function


def each(function: Callable[[Any], Any], rows: Any) -> Any:
    """`function` of every row: in turn on a CPU, and all at once on a GPU."""
    if len(jax.tree.leaves(rows)[0]) == 1:  # a loop would copy it in and out
        return jax.tree.map(lambda leaf: leaf[None], function(jax.tree.map(lambda leaf: leaf[0], rows)))
    return jax.lax.map(function, rows) if on_cpu() else jax.vmap(function)(rows)


def groups(rows: Any, size: int) -> list[Any]:
    return [rows[first : first + size] for first in range(0, len(rows), size)]


def in_batches(function: Callable[..., Any], size: int, *arrays: NDArray[Any]) -> Any:
    """Apply `function` to `size` rows of `arrays` at a time, and join the results as NumPy arrays."""
    count = len(arrays[0])
    rows = np.minimum(np.arange(-(-count // size) * size), count - 1).reshape(-1, size)

    def of(batch: NDArray[np.intp]) -> Any:
        return jax.device_get(function(*(array[batch] for array in arrays)))

    results = [of(rows[0])]  # alone, since it may trace and compile
    if (threads := min(threads_here(), len(rows) - 1)) > 1:
        with ThreadPoolExecutor(threads) as pool:
            results += pool.map(of, rows[1:])
    else:
        results += map(of, rows[1:])
    return jax.tree.map(lambda *parts: np.concatenate(parts)[:count], *results)
