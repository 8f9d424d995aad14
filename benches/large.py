"""Rasters larger than memory: time, memory, and the size of the undecided graph."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dask
import numpy as np
import zarr
from dask.callbacks import Callback

import fhseg
from common import PHOTOS, fhseg_command, photo, race, run_watched, table, times, watch_peak


def write_mosaic(path: Path, side: int) -> zarr.Array:
    """A square raster of whole photographs, turned and mirrored at random, laid in rows."""
    photos = [photo(file.stem) for file in sorted(PHOTOS.glob("nature/*.jpg"))]
    photos.append(photo("Elephants_3840x2160"))
    raster = zarr.create_array(path, shape=(side, side, 3), chunks=(1024, 1024, 3), dtype="uint8")
    random = np.random.default_rng(0)
    for top in range(0, side, 1024):
        row, width = [], 0
        while width < side:
            pixels = np.rot90(photos[random.integers(len(photos))], random.integers(4))
            y = random.integers(len(pixels) - 1023)
            row.append(pixels[y : y + 1024, :: random.choice([1, -1])])
            width += row[-1].shape[1]
        raster[top : top + 1024] = np.hstack(row)[: side - top, :side]
    return raster


def hundred_megapixels(folder: Path) -> Iterator[list[object]]:
    raster = write_mosaic(folder / "100.zarr", 10_000)
    pixels = raster[:]
    for color in ("euclidean", "planes"):
        command = fhseg_command(
            "segment", folder / "100.zarr", "-o", folder / "out.zarr", "--color", color
        )
        whole, lazy, shell = race(
            lambda color=color: fhseg.segment(pixels, color=color),
            lambda color=color: fhseg.dask.segment(pixels, color=color).compute(),
            lambda command=command: run_watched(command),
            rounds=2,
        )
        assert np.array_equal(
            zarr.open_array(folder / "out.zarr"), fhseg.segment(pixels, color=color)
        )
        yield [color, f"{whole:.1f} s", times(lazy / whole), times(shell / whole)]


def gigapixel(folder: Path) -> Iterator[list[object]]:
    write_mosaic(folder / "1000.zarr", 31_623)
    for color in ("euclidean", "planes"):
        output = folder / "out.zarr"
        seconds, peak = run_watched(
            fhseg_command("segment", folder / "1000.zarr", "-o", output, "--color", color)
        )
        labels = zarr.open_array(output)
        assert labels[0, 0] == 1 and labels[-1024:].min() > 0
        yield [color, f"{seconds:.0f} s", f"{peak / 1e9:.1f} GB", f"{labels[-1024:].max():,}"]


def largest_leftover(array: Any, **options: Any) -> tuple[int, int]:
    """The most bytes of undecided graph that one task takes on, and that task's memory in all."""
    tasks, started = [], []

    def before(key: tuple[str, int], graph: Any, state: dict[str, Any]) -> None:
        if key[0].startswith("fhseg-combine"):
            pieces = (state["cache"][child][0] for child in state["dependencies"][key])
            started.append((sum(map(sys.getsizeof, pieces)), watch_peak()))

    def after(*_: object) -> None:
        if started:
            size, rise = started.pop()
            tasks.append((size, size + rise()))

    settings = {"optimization.fuse.active": False, "scheduler": "synchronous"}
    with Callback(pretask=before, posttask=after), dask.config.set(settings):
        fhseg.dask.segment(array, color="euclidean", threads=2, **options).max().compute()
    return max(tasks)


def leftovers(folder: Path) -> Iterator[list[object]]:
    mosaic = dask.array.from_zarr(folder / "1000.zarr").rechunk((2048, 2048, 3))
    noise = dask.array.random.default_rng(0).integers(
        0, 256, mosaic.shape, np.uint8, chunks=mosaic.chunks
    )
    for name, array, k in (
        ("photographs", mosaic, 300),
        ("photographs, k = 1", mosaic, 1),
        ("noise", noise, 300),
    ):
        tasks = [largest_leftover(array[:side, :side], k=k) for side in (4096, 8192, 16384)]
        yield [name, *(f"{size / 1e6:.0f} MB" for size in (*(t[0] for t in tasks), tasks[-1][1]))]


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        header = ["color", "`fhseg.segment`", "`fhseg.dask.segment`", "Command line, zarr to zarr"]
        table("100 megapixels", header, hundred_megapixels(folder))
        table(
            "1 gigapixel, zarr to zarr",
            ["color", "Time", "Peak memory", "Regions"],
            gigapixel(folder),
        )
        table(
            "The largest undecided graph",
            ["Raster", "17 MP", "67 MP", "268 MP", "That task in all"],
            leftovers(folder),
        )
