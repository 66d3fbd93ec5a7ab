"""Checks of types and shapes. The C++ library checks the values."""

import operator
from typing import Any, SupportsIndex, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

_Number = TypeVar("_Number", np.int32, np.float32, np.float64)


def array(name: str, value: ArrayLike, dtype: type[_Number], *shape: int | None) -> NDArray[_Number]:
    """The value as a contiguous array, which is a copy only if it must be. None in the shape is any length."""
    try:
        given: NDArray[Any] = np.asarray(value)
    except (TypeError, ValueError) as error:
        raise TypeError(f"{name} is not an array of numbers: {error}") from None
    if given.shape == (0,) and shape[0] is None:
        return np.empty([length or 0 for length in shape], dtype)
    if given.ndim != len(shape) or any(want not in (None, has) for want, has in zip(shape, given.shape, strict=True)):
        wanted = ", ".join("n" if length is None else str(length) for length in shape)
        raise ValueError(f"{name} must have the shape ({wanted}), not {given.shape}.")
    if given.dtype != dtype and given.size > 0:
        integers = issubclass(dtype, np.integer)
        if given.dtype.kind not in ("iu" if integers else "iuf"):
            raise TypeError(f"{name} must hold {'integers' if integers else 'real numbers'}, not {given.dtype}.")
        if integers and not np.array_equal(given, given.astype(dtype)):
            raise ValueError(f"{name} has a value beyond 32 bits.")
    return np.ascontiguousarray(given, dtype)


def integer(name: str, value: SupportsIndex, bits: int = 64) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}.") from None
    if number.bit_length() >= bits:
        raise ValueError(f"{name} is beyond {bits} bits.")
    return number


def require_type(name: str, value: object, kind: type) -> None:
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be a {kind.__name__}, not {type(value).__name__}.")
