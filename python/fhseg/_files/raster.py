"""What every reader gives: a picture or a volume that is decoded on request."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .geometry import Geometry

# A small file can declare a size that no machine holds.
MOST_PIXELS = 500_000_000
_FEWEST_PIXELS_PER_THREAD = 1 << 20

# A slice with a start and a stop for each spatial axis.
type Window = tuple[slice, ...]


@dataclass(frozen=True)
class Selection:
    """How to take a file that holds more than a picture."""

    volume: bool = False
    frame: int | None = None
    # Of a pyramid. 0 is the full resolution.
    level: int = 0
    # Counting from 0. None means all but alpha.
    bands: tuple[int, ...] | None = None
    # For arrays that do not name their axes.
    channel_axis: int | None = None
    # Whether the file holds classes, as a mask does. A palette then gives its indices, and a file
    # of one frame or one level serves for any.
    classes: bool = False

    def level_among(self, count: int) -> int:
        if count == 1 and self.classes:
            return 0
        if count == 1 and self.level:
            raise ValueError(f"has no --level {self.level}, only the full resolution: leave it out")
        if not 0 <= self.level < count:
            raise ValueError(f"has no --level {self.level}: its levels count from 0 to {count - 1}")
        return self.level


class Block(NamedTuple):
    """Decoded pixels with a last axis of bands, and which of them count. None means all."""

    pixels: NDArray[Any]
    mask: NDArray[np.bool_] | None = None


@dataclass(frozen=True)
class Raster:
    # The spatial axes: rows and columns, after slices if it is a volume.
    shape: tuple[int, ...]
    bands: int
    # Decodes some bands of a window.
    read: Callable[[Window, Sequence[int]], Block]
    geometry: Geometry = field(default_factory=Geometry)
    # The shape of the pieces in which it is stored. With None, any window costs as much as all.
    tile: tuple[int, ...] | None = None
    # The band that says which pixels are transparent.
    alpha: int | None = None
    # The value that the file keeps for masked pixels.
    nodata: float | None = None
    # The red, green and blue of each value, if the values are classes.
    palette: NDArray[np.uint8] | None = None
    # What a user should know about how the file was taken.
    notes: tuple[str, ...] = ()

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def load(self, threads: int = 1) -> Block:
        """Decodes all of it. If it is stored in pieces, each thread takes a slab of them."""
        check_pixels(self.size)
        length, bands = self.shape[0], range(self.bands)
        piece = self.tile[0] if self.tile else length
        count = max(1, min(threads, self.size // _FEWEST_PIXELS_PER_THREAD))
        step = piece * math.ceil(length / piece / count)
        if step >= length:
            return self.read(whole(self.shape), bands)
        from concurrent.futures import ThreadPoolExecutor

        def read_slab(start: int) -> Block:
            slab = slice(start, min(start + step, length))
            return self.read((slab, *whole(self.shape[1:])), bands)

        with ThreadPoolExecutor(count) as pool:
            return joined(list(pool.map(read_slab, range(0, length, step))), np.concatenate)

    def in_memory(self) -> Raster:
        """The same raster, decoded once and for all."""
        return replace(self, read=partial(crop, self.load()), tile=(1,) * len(self.shape))


def check_pixels(count: int, limit: int = MOST_PIXELS) -> None:
    if count > limit:
        raise ValueError(f"declares {count:,} pixels, more than the limit of {limit:,}")


def whole(shape: Sequence[int]) -> Window:
    return tuple(slice(0, length) for length in shape)


def extent(window: Window) -> tuple[int, ...]:
    return tuple(part.stop - part.start for part in window)


def both(first: Any, second: Any) -> Any:
    """The intersection of two masks, of which either may be None for all pixels."""
    return second if first is None else first if second is None else first & second


def take(pixels: NDArray[Any], bands: Sequence[int]) -> NDArray[Any]:
    """Some bands. Those that follow each other are not copied."""
    if list(bands) == list(range(bands[0], bands[-1] + 1)):
        return pixels[..., bands[0] : bands[-1] + 1]
    return np.take(pixels, bands, axis=-1)


def joined(blocks: Sequence[Block], join: Callable[[list[Any]], NDArray[Any]]) -> Block:
    """One block of many, by `np.stack` or `np.concatenate`."""
    pixels = join([block.pixels for block in blocks])
    if all(block.mask is None for block in blocks):
        return Block(pixels)
    return Block(pixels, join([both(np.ones(b.pixels.shape[:-1], bool), b.mask) for b in blocks]))


def crop(block: Block, window: Window, bands: Sequence[int]) -> Block:
    mask = None if block.mask is None else block.mask[window]
    return Block(take(block.pixels[window], bands), mask)


def decoded_whole(
    decode: Callable[[], NDArray[Any]],
    shape: tuple[int, int],
    bands: int,
    alpha: int | None = None,
) -> Raster:
    """A picture that can only be decoded all at once."""

    def read(window: Window, chosen: Sequence[int]) -> Block:
        return crop(Block(decode().reshape(*shape, bands)), window, chosen)

    return Raster(shape, bands, read, alpha=alpha)
