"""Inputs and settings that the engine was not tuned on, beside an ordinary photograph."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import scipy.ndimage

import fhseg
from common import largest_photo, photo, race, table, times
from fhseg import _core
from fhseg._arrays import as_picture
from functions import CALLS, Scene


def cases(pixels: Any) -> Iterator[tuple[str, Any, dict[str, Any]]]:
    random = np.random.default_rng(0)
    specks = random.random(pixels.shape[:2])
    yield "Noise", random.integers(0, 256, pixels.shape, np.uint8), {}
    yield "Flat", np.full_like(pixels, 77), {}
    yield "Posterised", pixels // 64 * 64, {}
    yield "`sigma=0`", pixels, {"sigma": 0}
    yield "`sigma=5`", pixels, {"sigma": 5}
    yield "`k=1`", pixels, {"k": 1}
    yield "`k=1000, min_size=1000`", pixels, {"k": 1000, "min_size": 1000}
    yield "`connectivity=1`", pixels, {"connectivity": 1}
    yield "float64", pixels / 255, {}
    yield "16-bit", pixels * np.uint16(257), {}
    yield "Fortran order", np.asfortranarray(pixels), {}
    yield "A strip 8 pixels high", np.hstack(np.split(pixels, len(pixels) // 8)), {}
    yield "Half the pixels masked, at random", pixels, {"mask": specks < 0.5}
    yield (
        "Half masked, in patches",
        pixels,
        {"mask": scipy.ndimage.gaussian_filter(specks, 8) > 0.5},
    )
    yield "A callable `tau`", pixels, {"tau": lambda sizes: sizes**-0.9}
    yield '`tau="perimeter"`', pixels, {"tau": "perimeter", "k": 10}


def pictures() -> Iterator[list[object]]:
    pixels = photo("Dune")[:1048]
    for name, image, options in cases(pixels):
        row: list[object] = [name]
        for color in ("euclidean", "planes"):
            call = partial(fhseg.segment, image, color=color, **options)
            assert np.array_equal(call(), call(threads=1))
            time, usual = race(call, partial(fhseg.segment, pixels, color=color))
            row.append(times(time / usual))
        yield row


def volumes() -> Iterator[list[object]]:
    random = np.random.default_rng(0)
    blobs = scipy.ndimage.zoom(
        scipy.ndimage.gaussian_filter(random.random((64,) * 3), 2), 4, order=1
    )
    volume = np.clip((blobs - 0.5) * 2000 + random.normal(128, 5, blobs.shape), 0, 255).astype("u1")
    picture = largest_photo()[..., 1].copy()
    medical = {"sigma": 0, "k": 1e-4, "min_size": 5000}
    for name, edges, picture_edges, options, spacing in (
        ("26 neighbours", 13, 4, {}, None),
        ("6 neighbours", 3, 2, {"connectivity": 1}, None),
        ("26 neighbours, medical setting", 13, 4, medical, (3, 1, 1)),
    ):
        call = partial(fhseg.segment, volume, channel_axis=None, spacing=spacing, **options)
        assert np.bincount(call().flat)[1:].min() >= options.get("min_size", 20)
        time, flat = race(call, partial(fhseg.segment, picture, **options), rounds=2)
        ratio = (time / volume.size / edges) / (flat / picture.size / picture_edges)
        yield [name, f"{time:.1f} s", times(ratio)]


def bands() -> Iterator[list[object]]:
    """16 bits on one thread: nanoseconds per sample, and the share of finding the spans."""
    pixels, random = photo("Dune", (500, 400)), np.random.default_rng(0)
    y, x = np.indices(pixels.shape[:2])
    corners = abs(x / 500 - 0.5) + abs(y / 400 - 0.5) > 0.62
    for count, has_nodata in [*((count, False) for count in (1, 3, 13, 50, 200)), (13, True)]:
        noise = random.normal(500, 20, (*corners.shape, count))
        last = (pixels @ random.random((3, count)) * 20 + noise).astype(np.uint16)
        last[corners & has_nodata] = 0
        first = np.moveaxis(last, -1, 0).copy()
        assert np.array_equal(
            fhseg.segment(last, channel_axis=-1), fhseg.segment(first, channel_axis=0)
        )
        row: list[object] = [f"{count}, with nodata in the corners" if has_nodata else count]
        for values, axis in ((last, -1), (first, 0)):
            whole, spans = race(
                partial(fhseg.segment, values, channel_axis=axis, threads=1),
                partial(_core.block_histograms, as_picture(values, axis), (0, 0, 0), corners.size),
            )
            row += [f"{whole / values.size * 1e9:.1f} ns", f"{spans / whole:.0%}"]
        yield row


def discs(side: int, pitch: int) -> Scene:
    """Noisy discs on one background, as cells or grains are, with their true labels."""
    random, (y, x) = np.random.default_rng(0), np.indices((side, side))
    is_inside = np.hypot(y % pitch - pitch / 2 + 0.5, x % pitch - pitch / 2 + 0.5) < pitch / 3
    labels = np.where(is_inside, 2 + y // pitch * (side // pitch + 1) + x // pitch, 1)
    colors = np.where(is_inside[..., np.newaxis], [210, 190, 170], 30)
    pixels = np.clip(random.normal(colors, 6), 0, 255).astype(np.uint8)
    return Scene(pixels, labels.astype(np.int32))


def crowds() -> Iterator[list[object]]:
    pixels = photo("Elephants_3840x2160")[500:1750, 1000:2250].copy()
    usual, few, many = Scene(pixels), discs(1250, 18), discs(1250, 6)
    # As many regions as `many`, with no background around them.
    y, x = np.indices(many.labels.shape, np.int32) // 6
    squares = Scene(pixels, 1 + y * 209 + x)
    for name, call in CALLS.items():
        best = race(*(partial(call, scene) for scene in (usual, few, many, squares)), rounds=2)
        yield [f"`{name}`", *(f"{time * 1e3:.0f} ms" for time in best)]


def slivers() -> Iterator[list[object]]:
    pixels = photo("Elephants_3840x2160")[500:1750, 1000:2250].copy()
    noise = np.random.default_rng(0).integers(0, 256, pixels.shape, np.uint8)
    calls = [
        partial(fhseg.remove_slivers, fhseg.segment(image, 5, min_size=0), image)
        for image in (pixels, noise)
    ]
    yield [f"{time:.2f} s" for time in race(*calls, rounds=2)]


def main() -> None:
    table("Time over a photograph's", ["Input or setting", "euclidean", "planes"], pictures())
    table("A 256x256x256 volume", ["Setting", "Time", "Per edge, over a picture's"], volumes())
    header = ["Bands", "Bands last", "Of it the spans", "Bands first", "Of it the spans"]
    table("Time per sample", header, bands())
    header = ["Function", "A photograph", "4,900 discs", "44,000 islands", "44,000 squares"]
    table("Many objects on one background, 1250x1250", header, crowds())
    table("`remove_slivers` after `segment(k=5, min_size=0)`", ["Photograph", "Noise"], slivers())
