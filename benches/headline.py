"""`segment` and the drop-ins beside OpenCV and scikit-image, on photographs of every size."""

import time
from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray
from skimage.segmentation import felzenszwalb

import fhseg
from common import extra_memory, largest_photo, opencv, photo, race, small_photos, table, times
from fhseg import compat


def edges(pixels: NDArray[np.uint8]) -> object:
    return cv2.Canny(cv2.GaussianBlur(pixels, (0, 0), 0.8), 50, 150)


def seconds(pixels: NDArray[np.uint8]) -> list[float]:
    drop_in = compat.createGraphSegmentation(0.8, 300, 20, threads=2)
    assert fhseg.metrics.rand_index(drop_in.processImage(pixels), opencv(pixels)) > 0.99
    one, two = (fhseg.segment(pixels, color="euclidean", threads=n) for n in (1, 2))
    assert np.array_equal(one, two)
    return race(
        lambda: opencv(pixels),
        lambda: fhseg.segment(pixels, color="euclidean", threads=1),
        lambda: fhseg.segment(pixels, color="euclidean", threads=2),
        lambda: fhseg.segment(pixels, color="planes", threads=2),
        lambda: drop_in.processImage(pixels),
        lambda: edges(pixels),
    )


def scikit_seconds(pixels: NDArray[np.uint8]) -> list[float]:
    theirs = {}
    best = race(
        lambda: theirs.update(tuned=felzenszwalb(pixels, 300)),
        lambda: compat.felzenszwalb(pixels, 300, threads=2),
        lambda: theirs.update(default=felzenszwalb(pixels)),
        lambda: compat.felzenszwalb(pixels, threads=2),
        rounds=3 if pixels.size < 1e6 else 1,
    )
    for scale, labels in zip((300, 1), theirs.values(), strict=True):
        assert (
            fhseg.metrics.variation_of_information(compat.felzenszwalb(pixels, scale), labels) < 0.1
        )
    return best


def sizes() -> Iterator[tuple[str, list[NDArray[np.uint8]]]]:
    yield "0.15 MP", small_photos()
    yield "1.8 MP", [photo("Dune"), photo("FreshFlower")]
    yield "4 MP", [photo("LadyBird"), photo("Garden")]
    yield "15 MP", [largest_photo()]


def beside_opencv() -> Iterator[list[object]]:
    for name, pictures in sizes():
        peer, *ours, detector = np.mean([seconds(pixels) for pixels in pictures], axis=0)
        ratios = [times(peer / our) for our in ours]
        yield [name, f"{peer * 1e3:.0f} ms", *ratios, times(ours[1] / detector)]


def beside_scikit_image() -> Iterator[list[object]]:
    for name, pictures in sizes():
        tuned, ours_tuned, default, ours = np.mean([scikit_seconds(p) for p in pictures], axis=0)
        yield [name, f"{tuned * 1e3:.0f} ms", times(tuned / ours_tuned), times(default / ours)]


def memory() -> Iterator[list[object]]:
    pixels = largest_photo()[..., 0].size
    for name, call in {
        "OpenCV": "opencv(pixels)",
        "`segment`, euclidean": "fhseg.segment(pixels, color='euclidean', threads=2)",
        "`segment`, planes": "fhseg.segment(pixels, threads=2)",
        "`compat.felzenszwalb`, defaults": "fhseg.compat.felzenszwalb(pixels, threads=2)",
    }.items():
        yield [name, f"{extra_memory('pixels = largest_photo()', call) / pixels:.1f}"]


def serial_share() -> Iterator[list[object]]:
    """On two threads, the time that one of them sits idle, over all the work done."""
    pixels = largest_photo()
    for color in ("euclidean", "planes"):
        shares = []
        for _ in range(15):
            wall, work = time.perf_counter(), time.process_time()
            fhseg.segment(pixels, color=color, threads=2)
            wall, work = time.perf_counter() - wall, time.process_time() - work
            shares.append((2 * wall - work) / work)
        yield [color, f"{np.median(shares):.1%}"]


def main() -> None:
    cv2.setNumThreads(2)
    ours = ["euclidean, 1 thread", "euclidean, 2 threads", "planes, 2 threads", "OpenCV drop-in"]
    table("Beside OpenCV", ["Size", "OpenCV", *ours, "Cost over blur and Canny"], beside_opencv())
    header = ["Size", "scikit-image, scale 300", "Drop-in, scale 300", "Drop-in, defaults"]
    table("Beside scikit-image", header, beside_scikit_image())
    table("Extra peak memory at 15 MP", ["Call", "Bytes per pixel"], memory())
    table("Serial share at 15 MP", ["color", "Share"], serial_share())
