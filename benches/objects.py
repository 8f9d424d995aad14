"""Whole objects and superpixels: the tables of docs/objects.md.

    python benches/objects.py [quality] [speed] [scaling] [islands] [scan]

`quality` and `speed` need the Berkeley data in FHSEG_BSDS. `scan` needs a CT scan and its organ
labels, as ct.nii.gz and ct-organs.nii.gz in FHSEG_SCAN, and is skipped without them.
"""

import os
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import nibabel
import numpy as np
from scipy import ndimage
from skimage.segmentation import slic

import fhseg
from common import largest_photo, opencv, photo, race, table, times, watch_peak
from fhseg.cli.evaluate import summarise
from quality import row, validation_set

Method = Callable[[Any], Any]


def hfs(pixels: Any) -> Any:
    segmenter = cv2.hfs.HfsSegment_create(*pixels.shape[:2])
    return segmenter.performSegmentCpu(cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), False)


def opencv_slic(pixels: Any) -> Any:
    lab = cv2.cvtColor(pixels, cv2.COLOR_RGB2Lab)
    segmenter = cv2.ximgproc.createSuperpixelSLIC(lab, cv2.ximgproc.SLICO, 27)
    segmenter.iterate()
    segmenter.enforceLabelConnectivity()
    return segmenter.getLabels()


def seeds(pixels: Any) -> Any:
    segmenter = cv2.ximgproc.createSuperpixelSEEDS(*pixels.shape[1::-1], 3, 280, 4)
    segmenter.iterate(cv2.cvtColor(pixels, cv2.COLOR_RGB2Lab))
    return segmenter.getLabels()


def at_three_times_the_size(pixels: Any) -> Any:
    larger = cv2.resize(pixels, None, fx=3, fy=3, interpolation=cv2.INTER_CUBIC)
    return fhseg.segment_objects(larger)[1::3, 1::3]


# The first of each is the peer that the others are compared with. The peers' settings give about
# 200 superpixels.
OBJECTS: dict[str, Method] = {
    "OpenCV `GraphSegmentation`": opencv,
    "OpenCV `hfs`": hfs,
    '`segment_objects(cost="ward")`': partial(fhseg.segment_objects, cost="ward", threads=2),
    "`segment_objects`": partial(fhseg.segment_objects, threads=2),
}
SUPERPIXELS: dict[str, Method] = {
    "scikit-image `slic`": partial(slic, n_segments=270),
    "OpenCV SLICO": opencv_slic,
    "OpenCV SEEDS": seeds,
    '`superpixels(cost="ward")`': partial(fhseg.superpixels, cost="ward", threads=2),
    "`superpixels`": partial(fhseg.superpixels, threads=2),
}


def wrongly_labelled(labels: Any, truth: Any) -> float:
    """The share of pixels that even the best labelling of these regions gets wrong."""
    classes, labels = int(truth.max()) + 1, labels.astype(np.intp)
    cells = np.bincount((labels * classes + truth).ravel(), minlength=(labels.max() + 1) * classes)
    return 1 - cells.reshape(-1, classes).max(axis=1).sum() / labels.size


def object_scores(pictures: list[Any], truths: list[Any]) -> Iterator[list[object]]:
    variants = {
        "The same, in grey": lambda p: fhseg.segment_objects(cv2.cvtColor(p, cv2.COLOR_RGB2GRAY)),
        "The same, at three times the size": at_three_times_the_size,
    }
    for name, method in (OBJECTS | variants).items():
        scores = summarise([row(method(p), t) for p, t in zip(pictures, truths, strict=True)])
        covering, rand, information, _, regions, _ = scores.values()
        yield [name, f"{covering:.3f}", f"{rand:.3f}", f"{information:.2f}", f"{regions:.0f}"]


def superpixel_scores(pictures: list[Any], truths: list[Any]) -> Iterator[list[object]]:
    def measure(labels: Any, truths: list[Any]) -> list[float]:
        areas = np.bincount(labels.ravel())
        wrong = np.mean([wrongly_labelled(labels, truth) for truth in truths])
        return [wrong, np.count_nonzero(areas), areas.max() / labels.size]

    peers = None
    for name, method in SUPERPIXELS.items():
        wrong, count, largest = np.mean(
            [*map(measure, map(method, pictures), truths, strict=True)], axis=0
        )
        peers = peers or wrong
        yield [name, f"{wrong:.1%}", f"{wrong / peers:.2f}", f"{count:.0f}", f"{largest:.1%}"]


def quality() -> None:
    data = validation_set()
    header = ["Method", "Covering", "Rand index", "Variation of information", "Regions"]
    table("Objects", header, object_scores(*data))
    header = ["Method", "Wrongly labelled", "Over `slic`", "Regions", "Largest"]
    table("Superpixels", header, superpixel_scores(*data))


def speed() -> None:
    pictures = validation_set()[0][::12]
    for title, methods in ("Objects", OBJECTS), ("Superpixels", SUPERPIXELS):
        each = [race(*(partial(m, p) for m in methods.values()), rounds=2) for p in pictures]
        seconds = np.mean(each, axis=0)
        rows = zip(methods, seconds, strict=True)
        rows = ([name, f"{s * 1e3:.1f} ms", times(seconds[0] / s)] for name, s in rows)
        table(f"{title} at 481x321", ["Method", "Time", "Speed"], rows)

    tree = fhseg.merge_tree(pictures[0])
    labels = tree.cut(50)
    palette = np.arange(51, dtype=np.int32)
    seconds = race(
        partial(tree.cut, 50), partial(fhseg.colorize, labels), partial(palette.take, labels)
    )
    header = ["`tree.cut(50)`", "`colorize` of its labels", "`numpy.take` of its labels"]
    table("A further cut", header, [[f"{s * 1e3:.2f} ms" for s in seconds]])


def timed(call: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return call(), time.perf_counter() - start


def scaling() -> None:
    def measure(name: str, image: Any, method: Any, count: int, **options: Any) -> list[object]:
        rise = watch_peak()
        labels, seconds = timed(partial(method, image, count, **options))
        assert labels.max() == count
        cost = f"{seconds / labels.size * 1e9:.0f} ns", f"{rise() / labels.size:.0f} bytes"
        return [name, f"`{method.__name__}`", f"{count:,}", f"{seconds * 1e3:.0f} ms", *cost]

    def rows() -> Iterator[list[object]]:
        largest = largest_photo()
        for shrink in 4, 1:
            size = largest.shape[1] // shrink, largest.shape[0] // shrink
            image = cv2.resize(largest, size, interpolation=cv2.INTER_AREA)
            name = f"{np.prod(size) / 1e6:.0f} MP"
            yield measure(name, image, fhseg.segment_objects, 20)
            for count in 200, 5000 // shrink**2, 100_000 // shrink**2:
                yield measure(name, image, fhseg.superpixels, count)
        random = np.random.default_rng(0)
        for side in 128, 256:
            blobs = ndimage.zoom(random.random((side // 16,) * 3, np.float32), 16, order=1)
            volume = (blobs * 4).round() * 50 + 5 * random.standard_normal(blobs.shape, np.float32)
            for method, count in (fhseg.segment_objects, 20), (fhseg.superpixels, side**3 // 4096):
                yield measure(f"{side}³", volume, method, count, channel_axis=None)

    table("Scaling", ["Image", "Function", "Regions", "Time", "Per pixel", "Peak memory"], rows())


def islands() -> None:
    """Squares on one background, which borders them all, beside squares that fill the picture."""

    def rows() -> Iterator[list[object]]:
        for across in 105, 210:
            squares = np.arange(across**2).reshape(across, across) + 2
            full = np.kron(squares, np.ones((6, 6), int))
            is_island = np.tile(np.pad(np.ones((4, 4), bool), 1), squares.shape)
            apart, image = np.where(is_island, full, 1), photo("Garden", full.shape)
            for name, merge in {
                "`merge_regions`": fhseg.merge_regions,
                "`merge_tree`": lambda labels, image: fhseg.merge_tree(image, labels),
                '`cost="ward"`': lambda labels, image: fhseg.merge_tree(image, labels, cost="ward"),
            }.items():
                seconds = race(*(partial(merge, both, image) for both in (full, apart)), rounds=1)
                yield [name, f"{across**2:,}", *(f"{s * 1e3:.0f} ms" for s in seconds)]

    table("Islands", ["Function", "Squares", "Side by side", "On a background"], rows())


def scan() -> None:
    if "FHSEG_SCAN" not in os.environ:
        return
    folder = Path(os.environ["FHSEG_SCAN"])
    file, organs = (nibabel.load(folder / f"{name}.nii.gz") for name in ("ct", "ct-organs"))
    volume, truth = file.get_fdata(dtype=np.float32).T, np.asarray(organs.dataobj).T
    options = {"spacing": file.header.get_zooms()[::-1], "channel_axis": None}

    def rows() -> Iterator[list[object]]:
        for name, method in {
            "`slic(compactness=0.03)`": partial(slic, volume, 1300, 0.03),
            "`slic(compactness=0.1)`": partial(slic, volume, 1300, 0.1),
            "`superpixels`": partial(fhseg.superpixels, volume, 1000),
        }.items():
            labels, seconds = timed(partial(method, **options))
            yield [name, labels.max(), f"{wrongly_labelled(labels, truth):.1%}", f"{seconds:.2f} s"]

    table("Supervoxels", ["Method", "Regions", "Wrongly labelled", "Time"], rows())


PARTS = {part.__name__: part for part in (quality, speed, scaling, islands, scan)}


def main(*names: str) -> None:
    for name in names or PARTS:
        PARTS[name]()


if __name__ == "__main__":
    main(*sys.argv[1:])
