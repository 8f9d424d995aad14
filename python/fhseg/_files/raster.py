"""A file's pixels, with what says which of them count and where they lie."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

# In the form of tifffile's `extratags`.
Tags: TypeAlias = tuple[tuple[int, int, int, Any, bool], ...]


@dataclass(frozen=True)
class Raster:
    """`pixels` has a last axis of channels. For a large file it is a lazy array."""

    pixels: Any
    mask: NDArray[np.bool_] | None = None
    georeferencing: Tags = ()


def split_mask(
    pixels: NDArray[Any], alpha: int | None, nodata: float | None
) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
    """The channels other than alpha, and which pixels are neither transparent nor nodata."""
    mask = None
    if alpha is not None:
        mask = pixels[..., alpha] != 0
        pixels = np.delete(pixels, alpha, axis=-1)
    if nodata is not None:
        with np.errstate(over="ignore"):
            missing = np.isnan(pixels) if np.isnan(nodata) else pixels == nodata
        # 0 and 8-bit values are also real readings, as in a pure red pixel. Anything else is a
        # marker, and would wreck the distances from whichever band it is in.
        could_be_real = nodata == 0 or pixels.dtype == np.uint8
        mask = both(mask, ~(missing.all(axis=-1) if could_be_real else missing.any(axis=-1)))
    return pixels, None if mask is None or mask.all() else mask


def both(first: Any, second: Any) -> Any:
    """The intersection of two masks, of which either may be None for all pixels."""
    return second if first is None else first if second is None else first & second
