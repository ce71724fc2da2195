"""Values as people read them."""

from typing import Any

import numpy as np

from pycumem._dtypes import is_bfloat16


def number(value: Any) -> str:
    """An element of a buffer, in few characters."""
    if isinstance(value, np.void) and value.dtype.names:
        return "{" + ", ".join(number(value[name]) for name in value.dtype.names) + "}"
    if isinstance(value, np.ndarray):
        return "[" + ", ".join(number(item) for item in value.flat[:8]) + "]"
    if isinstance(value, np.generic) and is_bfloat16(value.dtype):
        value = value.item()
    if isinstance(value, float | np.floating):
        return f"{value:.0f}" if 1e5 <= abs(float(value)) < 1e9 else f"{value:.5g}"
    if isinstance(value, complex | np.complexfloating):
        return f"{value:.3g}"
    return str(value)
