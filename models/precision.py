"""Double precision, which strain needs: a PSD of 1e-46 is zero in float32."""

import jax

from gwodds.models.errors import InputError


def enable_double_precision() -> None:
    jax.config.update("jax_enable_x64", True)  # type: ignore[no-untyped-call]


def require_double_precision() -> None:
    """Refuse to compute if the program has switched double precision off again."""
    if jax.dtypes.canonicalize_dtype(float).itemsize < 8:
        raise InputError('gwodds needs double precision: call jax.config.update("jax_enable_x64", True).')
