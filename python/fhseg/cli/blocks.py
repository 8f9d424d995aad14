"""``fhseg segment`` for a raster that is larger than memory."""

import math
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import dask.array
from tqdm.dask import TqdmCallback

from .._files.raster import Raster
from .._files.reading import check_pixels
from .._files.writing import create_zarr, drafts, remove, write_labels
from ..dask import MOST_PIXELS, segment
from .batch import core_count
from .jobs import Output


def segment_by_blocks(
    raster: Raster,
    options: dict[str, Any],
    output: Output,
    scheduler: str | None,
    threads: int | None,
) -> None:
    check_pixels(math.prod(raster.pixels.shape[:-1]), MOST_PIXELS)
    labels = segment(raster.pixels, mask=raster.mask, channel_axis=-1, **options)
    with drafts([output.path]) as (draft,):
        # Workers finish blocks in any order, which only zarr can take. Other formats are copied.
        store = draft if output.suffix == ".zarr" else draft.with_suffix(".blocks")
        try:
            chunks = tuple(max(1, int(size)) for size in labels.chunksize)
            stored = create_zarr(store, shape=labels.shape, chunks=chunks, dtype="int32")
            work = dask.array.store(labels.rechunk(chunks), stored, lock=False, compute=False)
            _compute(work, scheduler, threads)
            if store != draft:
                write_labels(draft, output.suffix, stored, raster.georeferencing, threads)
        finally:
            remove(draft.with_suffix(".blocks"))


def _compute(work: Any, scheduler: str | None, threads: int | None) -> None:
    shows_progress = sys.stderr.isatty()
    if scheduler is None:
        # Leaving the pool waits for its tasks, so that none writes into a draft that is gone.
        with (
            ThreadPoolExecutor(threads or core_count()) as pool,
            TqdmCallback(unit="task", disable=not shows_progress),
        ):
            work.compute(scheduler="threads", pool=pool)
        return
    from distributed import Client, progress

    with Client(scheduler, set_as_default=False) as client:
        future = client.compute(work)
        if shows_progress:
            progress(future)
        future.result()
