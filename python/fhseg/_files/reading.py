"""Reads a picture as it is displayed, at its full depth, whatever the file is called."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .frames import TIFF_SIGNATURES, Frames, open_frames
from .raster import Raster, both, split_mask

# A small file can declare a size that no machine holds.
MOST_PIXELS = 500_000_000

# By EXIF orientation: whether rows and columns swap, then the step along each.
_ORIENTATIONS = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}


@dataclass(frozen=True)
class Selection:
    """How to take a file that holds more than a picture."""

    volume: bool = False
    frame: int | None = None
    # For arrays, which do not say themselves.
    channel_axis: int | None = None
    # Whether a file of one frame serves for any `frame`, as a mask does.
    repeats: bool = False

    def frames(self, count: int) -> range:
        if self.volume or (count == 1 and self.repeats):
            return range(count)
        if self.frame is None and count > 1:
            raise ValueError(
                f"holds {count} frames: pass --volume to take them together, or --frame N for one"
            )
        frame = self.frame or 0
        if not 0 <= frame < count:
            raise ValueError(f"has no --frame {frame}: its frames count from 0 to {count - 1}")
        return range(frame, frame + 1)


def is_zarr(path: Path) -> bool:
    return any((path / name).is_file() for name in ("zarr.json", ".zarray", ".zgroup"))


def check_pixels(count: int, limit: int = MOST_PIXELS) -> None:
    if count > limit:
        raise ValueError(f"declares {count:,} pixels, more than the limit of {limit:,}")


def read(path: Path, selection: Selection) -> Raster:
    """Reads a whole file."""
    if is_zarr(path):
        return Raster(_whole(_open_zarr(path, selection)))
    with path.open("rb") as file:
        head = file.read(1 << 16)
    if not head:
        raise ValueError("is empty")
    if head.startswith(b"\x93NUMPY"):
        return Raster(_whole(_arrange(np.load(path, mmap_mode="r"), selection)))
    if selection.channel_axis is not None:
        raise ValueError("names its own channels: --channel-axis is for .npy and zarr arrays")
    return _read_frames(open_frames(path, head), selection)


def open_lazily(path: Path, selection: Selection) -> Raster | None:
    """A raster that is read window by window, if the file allows that."""
    if is_zarr(path):
        return Raster(_open_zarr(path, selection))
    with path.open("rb") as file:
        if selection.volume or selection.frame or file.read(4) not in TIFF_SIGNATURES:
            return None
    from .tiff import open_tiled

    return open_tiled(path)


def _open_zarr(path: Path, selection: Selection) -> Any:
    """A dask array with a last axis of channels."""
    import zarr

    from ..dask._chunks import wrap

    stored = zarr.open(path.absolute(), mode="r")
    if isinstance(stored, zarr.Group):
        raise ValueError(f"is a group: name one of its arrays ({', '.join(stored.array_keys())})")
    return _arrange(wrap(stored, _channel_axis(stored.shape, selection)), selection)


def _whole(array: Any) -> NDArray[Any]:
    check_pixels(math.prod(array.shape[:-1]))
    return np.asarray(array)


def _channel_axis(shape: tuple[int, ...], selection: Selection) -> int | None:
    if selection.channel_axis is not None:
        if not -len(shape) <= selection.channel_axis < len(shape):
            raise ValueError(f"has shape {shape}, and no --channel-axis {selection.channel_axis}")
        return selection.channel_axis % len(shape)
    has_frames = selection.volume or selection.frame is not None
    if len(shape) == 3 and not has_frames and shape[-1] > 4:
        raise ValueError(f"has shape {shape}: pass --volume, --frame N or --channel-axis N")
    return len(shape) - 1 if len(shape) == 3 + has_frames else None


def _arrange(array: Any, selection: Selection) -> Any:
    """An array's chosen frames, with channels last."""
    axis = _channel_axis(array.shape, selection)
    frames = array[..., np.newaxis] if axis is None else np.moveaxis(array, axis, -1)
    if frames.ndim not in (3, 4):
        raise ValueError(f"has shape {array.shape}, which is not a picture's or a volume's")
    frames = frames if frames.ndim == 4 else frames[np.newaxis]
    return frames if selection.volume else frames[selection.frames(len(frames))[0]]


def _read_frames(frames: Frames, selection: Selection) -> Raster:
    chosen = selection.frames(len(frames.sizes))
    check_pixels(sum(frames.sizes[index] for index in chosen))
    slices = [frames.decode(index) for index in chosen]
    if len({(frame.shape, frame.dtype) for frame in slices}) > 1:
        raise ValueError("has frames of different sizes or types, which make no --volume")
    if slices[0].ndim != 3:
        raise ValueError("stores a volume in one frame: save it as pages, or as .npy")
    pixels = np.stack(slices) if selection.volume else slices[0]
    pixels, mask = split_mask(pixels, frames.alpha, frames.nodata)
    if frames.decode_mask is not None:
        mask = both(mask, np.broadcast_to(frames.decode_mask()[..., 0] != 0, pixels.shape[:-1]))
    if mask is not None:
        mask = _upright(mask[..., np.newaxis], frames.orientation)[..., 0]
    return Raster(_upright(pixels, frames.orientation), mask, frames.georeferencing)


def _upright(pixels: NDArray[Any], orientation: int) -> NDArray[Any]:
    swaps, row_step, column_step = _ORIENTATIONS.get(orientation, (False, 1, 1))
    return (pixels.swapaxes(-3, -2) if swaps else pixels)[..., ::row_step, ::column_step, :]
