"""Tests that take too long for the suite. They share its fixtures, but compile as a user's run does."""

from tests.conftest import _compile_cache, _leave_no_trace, shared  # noqa: F401
from tests.inference.conftest import (  # noqa: F401
    assert_same_evidence,
    collapsed,
    data,
    small_burst,
    small_network,
    small_shape,
)
