"""Finds the files in folders, and works through many files on all cores."""

import os
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice
from pathlib import Path
from typing import TypeVar

from .._files.reading import is_zarr
from .report import describe

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

# A file with no suffix may be anything, so it is tried.
IMAGE_SUFFIXES = frozenset({
    "", ".npy", ".zarr", ".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".apng", ".tif", ".tiff", ".gif",
    ".webp", ".bmp", ".pbm", ".pgm", ".ppm", ".pnm", ".pfm", ".jp2", ".j2k", ".jxl", ".exr", ".hdr",
    ".tga", ".fits", ".psd", ".heic", ".avif",
})  # fmt: skip


def find_files(
    folder: Path, suffixes: Collection[str] = IMAGE_SUFFIXES, avoid: Collection[Path] = ()
) -> Iterator[Path]:
    """The files with these suffixes at any depth, except hidden ones and those in `avoid`."""
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            continue
        if path.is_dir() and not is_zarr(path):
            # Avoiding the folders above it stops a loop of links.
            if (target := path.resolve()) not in avoid:
                yield from find_files(path, suffixes, [*avoid, folder.resolve(), target])
        elif path.suffix.lower() in suffixes:
            yield path


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_batch(
    items: Sequence[Item], work: Callable[[Item, int | None], Outcome], threads: int | None
) -> list[Outcome]:
    """The outcomes of `work(item, threads)` for the items that succeed. Failures are printed."""
    if len(items) == 1:
        # On the main thread, Ctrl-C reaches into the kernels.
        return [work(items[0], threads)]
    cores = threads or core_count()
    # A file to a core keeps all busy during decoding and encoding too.
    workers = max(1, min(cores, len(items)))
    bar = None
    if sys.stderr.isatty():
        from tqdm import tqdm

        bar = tqdm(total=len(items), unit="file")
    outcomes: dict[int, Outcome] = {}
    running: dict[Future[Outcome], int] = {}
    waiting = enumerate(items)
    pool = ThreadPoolExecutor(workers)
    try:
        while True:
            for index, item in islice(waiting, 2 * workers - len(running)):
                running[pool.submit(work, item, -(-cores // workers))] = index
            if not running:
                return [outcomes[index] for index in sorted(outcomes)]
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                index = running.pop(future)
                try:
                    outcomes[index] = future.result()
                except Exception as error:
                    (print if bar is None else bar.write)(
                        f"fhseg: {describe(error)}", file=sys.stderr
                    )
                if bar is not None:
                    bar.update()
    finally:
        # The files under way are finished, so that none is left half-written.
        pool.shutdown(cancel_futures=True)
        if bar is not None:
            bar.close()
