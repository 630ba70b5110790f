"""Keep compiled code on disk, since compiling is most of a short run."""

import os
from functools import cache

import jax
import platformdirs
from jax.experimental.compilation_cache import compilation_cache


@cache
def enable_compile_cache() -> None:
    """Use the user's cache folder, unless JAX has been given one. JAX_ENABLE_COMPILATION_CACHE=0 stops it."""
    if not jax.config.jax_compilation_cache_dir:
        compilation_cache.set_cache_dir(platformdirs.user_cache_dir("gwodds"))
        compilation_cache.reset_cache()  # JAX looks for a cache only once, and may have looked already
    if "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS" not in os.environ:
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.0)  # type: ignore[no-untyped-call]
