"""``fhseg segment``."""

import argparse
import math
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from .. import colorize, mean_image, overlay, region_stats
from .._arrays import Labels
from .._files.raster import Raster, both
from .._files.reading import Selection, is_zarr, open_lazily, read
from .._files.writing import drafts, write_labels, write_picture, write_table
from .batch import run_batch
from .jobs import Job, plan_jobs
from .methods import Method, choose_method
from .report import UsageError, naming

# Larger tiled TIFFs are segmented block by block.
_MOST_PIXELS_AT_ONCE = 100_000_000


def run(args: argparse.Namespace) -> int:
    method = choose_method(args, args.volume)
    jobs = plan_jobs(args)
    outputs = jobs[0].outputs
    may_stream = args.method == "grid" and len(outputs) == 1 and outputs["output"].suffix != ".png"
    if args.scheduler and not may_stream:
        raise UsageError(
            "--scheduler applies only to --method grid, with labels (not .png) as the only output"
        )
    selection = Selection(args.volume, args.frame, args.channel_axis)
    mask = None if args.mask is None else _read_mask(args.mask, selection, may_stream)
    if args.skip_existing:
        jobs = [job for job in jobs if not all(o.path.exists() for o in job.outputs.values())]
    worker = _Worker(method, selection, mask, may_stream, args.scheduler)
    failures = len(jobs) - len(run_batch(jobs, worker.process, args.threads))
    if failures:
        print(f"fhseg: {failures} of {len(jobs)} files failed", file=sys.stderr)
    return 1 if failures else 0


def _read_mask(path: Path, selection: Selection, may_stream: bool) -> Any:
    selection = replace(selection, channel_axis=None, repeats=True)
    with naming(path, "--mask "):
        lazy = open_lazily(path, selection) if may_stream and is_zarr(path) else None
        raster = lazy or read(path, selection)
        return both((raster.pixels != 0).any(axis=-1), raster.mask)


@dataclass(frozen=True)
class _Worker:
    method: Method
    selection: Selection
    mask: Any
    may_stream: bool
    scheduler: str | None

    def process(self, job: Job, threads: int | None) -> None:
        with naming(job.source):
            output = job.outputs["output"]
            wants_blocks = self.may_stream and bool(self.scheduler or output.suffix == ".zarr")
            raster = self._open_lazily(job.source, wants_blocks) if self.may_stream else None
            streams = wants_blocks or raster is not None
            raster = self._masked(raster or read(job.source, self.selection))
            if streams:
                from .blocks import segment_by_blocks

                segment_by_blocks(raster, self.method.options, output, self.scheduler, threads)
            else:
                _write(job, raster, self.method(raster, threads), self.method, threads)

    def _open_lazily(self, path: Path, at_any_size: bool) -> Raster | None:
        raster = open_lazily(path, self.selection)
        is_large = raster and math.prod(raster.pixels.shape[:-1]) > _MOST_PIXELS_AT_ONCE
        return raster if at_any_size or is_large or is_zarr(path) else None

    def _masked(self, raster: Raster) -> Raster:
        if self.mask is None:
            return raster
        shape, mask = raster.pixels.shape[:-1], self.mask
        # One picture may mask every slice of a volume.
        if mask.shape not in (shape, (1, *shape[1:]) if self.selection.volume else shape):
            raise ValueError(f"has shape {shape}, but --mask has {mask.shape}")
        return replace(raster, mask=both(raster.mask, np.broadcast_to(mask, shape)))


def _write(job: Job, raster: Raster, labels: Labels, method: Method, threads: int | None) -> None:
    pixels, tags = raster.pixels, raster.georeferencing
    common: dict[str, Any] = {"channel_axis": -1, "threads": threads}
    pictures = {
        "overlay": lambda: overlay(
            labels, pixels, data_range=method.options["data_range"], **common
        ),
        "mean": lambda: mean_image(labels, pixels, **common),
        "colorize": lambda: colorize(labels, threads=threads),
    }
    with drafts([output.path for output in job.outputs.values()]) as paths:
        for (kind, output), path in zip(job.outputs.items(), paths, strict=True):
            with naming(output.path, "cannot write "):
                if kind == "output":
                    write_labels(path, output.suffix, labels, tags, threads)
                elif kind == "stats":
                    write_table(path, region_stats(labels, pixels, columns=True, **common))
                else:
                    write_picture(path, output.suffix, pictures[kind](), labels != 0, tags, threads)
