"""Writes results so that they appear whole or not at all."""

import csv
import math
import os
import shutil
import signal
import threading
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._paint import overlay
from .raster import Tags

LABEL_SUFFIXES = (".tif", ".tiff", ".npy", ".png", ".zarr")
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".npy")

# Labels compress well at the fastest level, and higher ones would cost more than segmenting.
_LEVEL = 1
_TILE = 512


@contextmanager
def drafts(paths: Sequence[Path]) -> Iterator[list[Path]]:
    """Hidden names to write under. They replace `paths` if the block ends well, else they go."""
    hidden = [path.absolute().with_name(f".fhseg-{uuid.uuid4().hex}.part") for path in paths]
    try:
        for path in paths:
            path.parent.mkdir(parents=True, exist_ok=True)
        yield hidden
        for draft, path in zip(hidden, paths, strict=True):
            if draft.is_dir() and path.exists():
                # A folder cannot replace another in one step.
                hidden_old = draft.with_suffix(".old")
                path.replace(hidden_old)
                draft.replace(path)
                remove(hidden_old)
            elif draft.exists():
                draft.replace(path)
    finally:
        for draft in hidden:
            remove(draft)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    elif os.path.lexists(path):
        path.unlink()


@contextmanager
def _interrupts_deferred() -> Iterator[None]:
    """Ctrl-C and termination take effect when the block ends. They reach only the main thread."""
    is_main = threading.current_thread() is threading.main_thread()
    caught: list[int] = []
    handlers = {
        number: signal.signal(number, lambda number, _: caught.append(number))
        for number in ((signal.SIGINT, signal.SIGTERM) if is_main else ())
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if caught:
            signal.raise_signal(caught[0])


def create_zarr(path: Path, **options: Any) -> Any:
    import zarr

    # zarr writes on a thread of its own, which would bring back a draft that an interrupt removed.
    with _interrupts_deferred():
        return zarr.create_array(path, **options)


def write_labels(path: Path, suffix: str, labels: Any, tags: Tags, threads: int | None) -> None:
    """`labels` may be any array that can be sliced, unless the format is PNG or zarr."""
    if suffix == ".png":
        if (count := labels.max(initial=0)) > 65535:
            raise ValueError(f"has {count} regions, but a PNG holds 65535: write .tif or .npy")
        _write_flat(path, suffix, labels.astype(np.uint16))
    elif suffix == ".zarr":
        create_zarr(path, data=labels)
    elif suffix == ".npy":
        _write_npy(path, labels)
    else:
        from .tiff import GDAL_NODATA

        nodata = ((GDAL_NODATA, 2, 0, "0", True),) if tags else ()
        _write_tiff(path, labels, 1, tags + nodata, threads)


def write_picture(
    path: Path,
    suffix: str,
    picture: NDArray[Any],
    included: NDArray[np.bool_],
    tags: Tags,
    threads: int | None,
) -> None:
    """`picture` has a last axis of channels. It is rendered in 8 bits if the format needs that."""
    channels = picture.shape[-1]
    squeezed = picture[..., 0] if channels == 1 else picture
    if suffix == ".npy":
        return _write_npy(path, squeezed)
    if suffix in (".tif", ".tiff"):
        return _write_tiff(path, squeezed, channels, tags, threads)
    depths = (np.uint8, np.uint16) if suffix == ".png" else (np.uint8,)
    if picture.dtype not in depths or channels not in (1, 3):
        # With one region there are no borders to draw, but for those of the mask.
        squeezed = (
            overlay(included, picture, color=(0, 0, 0), channel_axis=-1) * included[..., None]
        )
    return _write_flat(path, suffix, squeezed)


def write_table(path: Path, columns: dict[str, NDArray[Any]]) -> None:
    with path.open("w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(columns)
        table.writerows(zip(*(column.tolist() for column in columns.values()), strict=True))


def _write_flat(path: Path, suffix: str, pixels: NDArray[Any]) -> None:
    import imagecodecs

    pixels = np.ascontiguousarray(pixels)
    if suffix == ".png":
        path.write_bytes(
            imagecodecs.png_encode(pixels, level=_LEVEL, filter=imagecodecs.PNG.FILTER.SUB)
        )
    else:
        path.write_bytes(imagecodecs.jpeg8_encode(pixels, level=92))


def _write_npy(path: Path, array: Any) -> None:
    header = {"descr": array.dtype.str, "fortran_order": False, "shape": array.shape}
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for band in _bands(array):
            file.write(np.ascontiguousarray(band).data)


def _bands(array: Any) -> Iterator[NDArray[Any]]:
    """Slices along the first axis, which follow a stored array's chunks."""
    step = getattr(array, "chunks", (_TILE,))[0]
    if array.ndim == 2:
        # Whole rows of tiles.
        step = math.ceil(step / _TILE) * _TILE
    return (array[start : start + step] for start in range(0, array.shape[0], step))


def _tiles(array: Any) -> Iterator[NDArray[Any]]:
    for band in _bands(array):
        for page in band.reshape(-1, *band.shape[-2:]):
            for y in range(0, page.shape[0], _TILE):
                for x in range(0, page.shape[1], _TILE):
                    yield page[y : y + _TILE, x : x + _TILE]


def _write_tiff(path: Path, array: Any, channels: int, tags: Tags, threads: int | None) -> None:
    import tifffile

    in_memory = isinstance(array, np.ndarray)
    tifffile.imwrite(
        path,
        array if in_memory else _tiles(array),
        shape=array.shape,
        dtype=array.dtype,
        tile=None if in_memory else (_TILE, _TILE),
        bigtiff=array.nbytes > 2**31,
        photometric="rgb" if channels == 3 else "minisblack",
        planarconfig="contig" if channels > 1 else None,
        compression="zlib",
        compressionargs={"level": _LEVEL},
        extratags=tags,
        maxworkers=threads,
        buffersize=1 << 26,
    )
