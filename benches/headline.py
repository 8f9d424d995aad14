"""`segment` and `segment_batch` beside OpenCV's `GraphSegmentation`, on two threads.

Each figure is the worst over the collections of photographs. Those are Debian's mate-backgrounds
and lomiri-wallpapers-16.04, and the Berkeley Segmentation Data Set if FHSEG_BSDS names its folder.
"""

import math
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

import fhseg
from common import PHOTOS, extra_memory, opencv, race, table, times

type Photo = NDArray[np.uint8]
type Seconds = NDArray[np.float64]

COLORS = ("euclidean", "planes")
# In each collection, a photograph of 15 megapixels or more comes first. Two of 2 to 7 follow.
COLLECTIONS = {
    "mate": ["Elephants_5640x3172", "RainDrops", "LadyBird", "Dune", "Garden", "GreenMeadow"],
    "lomiri": ["seeding_*", "Picture_0B_*", "aitzgorri_*", "Bridge_*", "Dragonfly_*", "life_*"],
}


def read(path: Path) -> Photo:
    return cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)


def wallpaper(name: str) -> Photo:
    """Cropped to 15 megapixels if it has more."""
    paths = sorted(PHOTOS.parent.rglob(f"{name}.jpg"))
    if not paths:
        sys.exit(f"no {name}.jpg: install mate-backgrounds and lomiri-wallpapers-16.04")
    pixels = read(paths[0])
    return pixels[:, : math.ceil(15e6 / len(pixels))].copy()


def small_collections() -> dict[str, list[Photo]]:
    """Photographs of 0.15 megapixels."""
    small = {
        collection: [shrunk(wallpaper(name), 481, 321) for name in names]
        for collection, names in COLLECTIONS.items()
    }
    if folder := os.environ.get("FHSEG_BSDS"):
        small["BSDS"] = [read(path) for path in sorted(Path(folder).glob("val/images/*.jpg"))[:12]]
    return small


def shrunk(pixels: Photo, width: int, height: int) -> Photo:
    return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)


def as_batch(photos: Sequence[Photo], side: int, count: int) -> Photo:
    """Random square crops of at least half the height, shrunk as a data loader would."""
    random, crops = np.random.default_rng(0), []
    for index in range(count):
        pixels = photos[index % len(photos)]
        size = random.integers(max(side, 160), min(pixels.shape[:2]) + 1)
        y, x = (random.integers(length - size + 1) for length in pixels.shape[:2])
        crops.append(shrunk(pixels[y : y + size, x : x + size], side, side))
    return np.array(crops)


def seconds(peer: Callable[[], object], ours: Callable[..., Any], rounds: int) -> Seconds:
    """The peer's best time, and then ours for each color."""
    calls = [partial(ours, color=color, threads=2) for color in COLORS]
    # A large picture keeps OpenCV busy for so long that one round is enough.
    beside = race(peer, *calls, rounds=rounds)
    return np.minimum(beside, [np.inf, *race(*calls, rounds=3 - rounds)])


def single_seconds(pixels: Photo) -> Seconds:
    for color in COLORS:
        one, two = (fhseg.segment(pixels, color=color, threads=count) for count in (1, 2))
        assert np.array_equal(one, two) and np.bincount(two.ravel())[1:].min() >= 20
    rounds = 3 if pixels.size < 1e6 else 1
    return seconds(partial(opencv, pixels), partial(fhseg.segment, pixels), rounds)


def batch_seconds(batch: Photo) -> Seconds:
    for color in COLORS:
        each = [fhseg.segment(pixels, color=color) for pixels in batch]
        assert np.array_equal(fhseg.segment_batch(batch, color=color, threads=2), each)
    return seconds(lambda: list(map(opencv, batch)), partial(fhseg.segment_batch, batch), 3)


def speed_row(title: str, timings: dict[str, Seconds]) -> list[object]:
    ratios = {name: peer / np.array(ours) for name, (peer, *ours) in timings.items()}
    for name, ratio in ratios.items():
        print(f"    {title}, {name}: {', '.join(map(times, ratio))}", file=sys.stderr)
    return [title, *map(times, np.min(list(ratios.values()), axis=0))]


def bytes_per_pixel(name: str, color: str) -> float:
    """The rise in a fresh process's peak memory, with the labels."""
    setup = f"from headline import wallpaper; pixels = wallpaper({name!r})"
    return extra_memory(setup, f"fhseg.segment(pixels, color={color!r}, threads=2)") / 15e6


def rows() -> Iterator[list[object]]:
    small = small_collections()
    totals = {name: np.sum(list(map(single_seconds, small[name])), axis=0) for name in small}
    yield speed_row("One picture of 0.15 MP", totals)
    large = [name for names in COLLECTIONS.values() for name in names[:3]]
    yield speed_row("One of 2 to 15 MP", {name: single_seconds(wallpaper(name)) for name in large})
    for side, count in [(224, 48), (32, 1024)]:
        timings = {name: batch_seconds(as_batch(small[name], side, count)) for name in small}
        yield speed_row(f"`segment_batch`, {side} by {side}", timings)
    largest = [names[0] for names in COLLECTIONS.values()]
    memory = [max(bytes_per_pixel(name, color) for name in largest) for color in COLORS]
    yield ["Extra bytes per pixel at 15 MP", *(f"{extra:.1f}" for extra in memory)]


def main() -> None:
    cv2.setNumThreads(2)
    table("Times as fast as OpenCV", ["Input", *COLORS], rows())
