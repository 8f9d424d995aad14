"""Meshes, point clouds and proposals, against the code that people use for them today.

    python benches/jobs.py [surfaces] [proposals] [recall] [knn]

`recall` needs the Berkeley data in FHSEG_BSDS.
"""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, get_args

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import KDTree

import fhseg
from common import extra_memory, photo, race, table, times
from fhseg._proposals import Mode
from fhseg.cli.evaluate import read_truths

Array = NDArray[Any]


def terrain(vertices: int) -> tuple[Array, Array]:
    """A noisy mesh of hills and terraces."""
    side = round(vertices**0.5)
    y, x = np.mgrid[:side, :side] / 50
    points = np.stack([x, y, np.round(2 * np.sin(x) * np.cos(y)) / 8 + np.sin(x / 3)], axis=-1)
    points += np.random.default_rng(0).normal(0, 0.001, points.shape)
    corner = np.arange(side * side, dtype=np.int32).reshape(side, side)[:-1, :-1].reshape(-1, 1)
    faces = corner + np.array([0, 1, side, 1, side + 1, side], np.int32)
    return points.reshape(-1, 3).astype(np.float32), faces.reshape(-1, 3)


def room(points: int, noise: float = 0.002) -> tuple[Array, Array]:
    """Random points on the floor and walls of a room of 5 x 4 x 2.5 m, and which each is on."""
    rng = np.random.default_rng(0)
    size, areas = np.array([5, 4, 2.5]), np.array([20, 10, 10, 12.5, 12.5])
    sides = rng.choice(5, points, p=areas / areas.sum())
    cloud = rng.random((points, 3))
    cloud[np.arange(points), np.array([2, 0, 0, 1, 1])[sides]] = np.array([0, 0, 1, 0, 1])[sides]
    return cloud * size + rng.normal(0, noise, cloud.shape), sides


def mesh_by_numpy(vertices: Array, faces: Array) -> Array:
    a, b, c = (vertices[corner] for corner in faces.T)
    face_normals = np.cross(b - a, c - a)
    face_normals /= np.linalg.norm(face_normals, axis=1, keepdims=True)
    corners = faces.ravel()
    sums = [np.bincount(corners, np.repeat(axis, 3)) for axis in face_normals.T]
    normals = (np.column_stack(sums) / np.bincount(corners)[:, None]).astype(np.float32)
    edges = faces[:, [0, 1, 0, 2, 2, 1]].reshape(-1, 2)
    starts, ends = edges.T
    end_normals = normals[ends]
    weights = 1 - np.einsum("ij,ij->i", normals[starts], end_normals)
    is_convex = np.einsum("ij,ij->i", end_normals, vertices[ends] - vertices[starts]) > 0
    weights = np.where(is_convex, weights * weights, weights.clip(0))
    return fhseg.segment_graph(edges, weights, 0.01, min_size=20)


def cloud_by_scipy(points: Array) -> Array:
    _, nearest = KDTree(points).query(points, 17, workers=-1)
    around = points[nearest]
    around -= around.mean(axis=1, keepdims=True)
    normals = np.linalg.eigh(around.transpose(0, 2, 1) @ around)[1][..., 0].astype(np.float32)
    weights = 1 - np.abs(np.einsum("ij,ikj->ik", normals, normals[nearest[:, 1:]]))
    edges = np.column_stack([np.repeat(nearest[:, 0], 16), nearest[:, 1:].ravel()])
    return fhseg.segment_graph(edges, weights.clip(0).ravel(), 0.3, min_size=20)


def surface_rows() -> Iterator[list[str]]:
    jobs = [
        (f"Mesh, {count:,} vertices", fhseg.segment_mesh, mesh_by_numpy, terrain(count))
        for count in (100_000, 5_000_000)
    ]
    estimating = partial(fhseg.segment_points, normals="estimate")
    jobs += [
        (f"Cloud, {count:,} points", estimating, cloud_by_scipy, room(count)[:1])
        for count in (50_000, 500_000)
    ]
    for name, ours, theirs, data in jobs:
        # Rounding differs, and settles ties differently.
        assert fhseg.metrics.covering(ours(*data)[None], theirs(*data)[None]) > 0.97
        mine, other = race(partial(ours, *data), partial(theirs, *data), rounds=2)
        yield [name, f"{mine * 1000:.0f} ms", f"{other * 1000:.0f} ms", times(other / mine)]


def worst_overlap(labels: Array, sides: Array) -> float:
    """Of the sides of a room, the one that no single part matches well."""
    shared = np.array([np.bincount(labels, sides == side) for side in range(5)])
    unions = shared.sum(axis=0) + shared.sum(axis=1, keepdims=True) - shared
    return (shared / unions).max(axis=1).min()


def room_rows() -> Iterator[list[str]]:
    for count in (50_000, 500_000):
        points, sides = room(count)
        by_normals = worst_overlap(fhseg.segment_points(points, normals="estimate"), sides)
        layers = fhseg.segment_points(points, np.geomspace(0.01, 100, 13))
        by_distance = max(worst_overlap(labels, sides) for labels in layers)
        yield [f"{count:,}", f"{by_normals:.2f}", f"{by_distance:.2f}"]


def knn_rows() -> Iterator[list[str]]:
    for name, size in [
        ("Garden", (1920, 1080)),
        ("Storm", (1920, 1280)),
        ("Elephants_5640x3172", (4730, 3172)),
    ]:
        used = extra_memory(f"pixels = photo({name!r}, {size})", "fhseg.segment_knn(pixels)")
        yield [f"{name}, {size[0]}x{size[1]}", f"{used / np.prod(size):.0f}"]
    blocks = "pixels = photo('Garden', (16, 9)).repeat(120, axis=0).repeat(120, axis=1)"
    used = extra_memory(blocks, "fhseg.segment_knn(pixels)")
    yield ["Flat squares, 1920x1080", f"{used / (1920 * 1080):.0f}"]


def opencv_search(pixels: Array, mode: str) -> Array:
    search = cv2.ximgproc.segmentation.createSelectiveSearchSegmentation()
    search.setBaseImage(cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))
    {
        "single": search.switchToSingleStrategy,
        "fast": search.switchToSelectiveSearchFast,
        "quality": search.switchToSelectiveSearchQuality,
    }[mode]()
    return search.process()


def search_rows() -> Iterator[list[str]]:
    small, large = photo("LadyBird", (481, 321)), photo("Garden", (1920, 1080))
    for pixels, mode in [(small, "single"), (small, "fast"), (small, "quality"), (large, "fast")]:
        height, width, _ = pixels.shape
        assert [0, 0, width, height] in fhseg.selective_search(pixels, mode).tolist()
        calls = [partial(f, pixels, mode) for f in (fhseg.selective_search, opencv_search)]
        mine, other = race(*calls, rounds=2)
        seconds = [f"{mine * 1000:.0f} ms", f"{other * 1000:.0f} ms"]
        yield [f"{width}x{height}, {mode}", *seconds, times(other / mine)]


def truth_boxes(path: Path) -> Array:
    """The boxes of all regions that people drew, if those cover over 1% of the picture."""
    boxes = []
    for truth in read_truths(path):
        for label, (rows, columns) in enumerate(ndimage.find_objects(truth), 1):
            if np.mean(truth == label) > 0.01:
                boxes.append([columns.start, rows.start, columns.stop, rows.stop])
    return np.array(boxes)


def first_hits(truths: Array, proposals: Array, overlap: float) -> Array:
    """For each true box, how many proposals it takes to find it."""
    corners = np.hstack([proposals[:, :2], proposals[:, :2] + proposals[:, 2:]])
    starts = np.maximum(truths[:, None, :2], corners[:, :2])
    shared = (np.minimum(truths[:, None, 2:], corners[:, 2:]) - starts).clip(0).prod(axis=2)
    areas = (truths[:, 2:] - truths[:, :2]).prod(axis=1)[:, None] + proposals[:, 2:].prod(axis=1)
    hits = shared >= overlap * (areas - shared)
    return np.where(hits.any(axis=1), hits.argmax(axis=1) + 1, np.inf)


def recall_rows(folder: Path, methods: dict[str, Callable[[Array], Array]]) -> Iterator[list[str]]:
    paths = sorted((folder / "images").iterdir())
    truths = [truth_boxes(folder / f"truth/{path.stem}.mat") for path in paths]
    for name, method in methods.items():
        found = [method(cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)) for path in paths]
        row = [name, f"{np.mean([len(boxes) for boxes in found]):.0f}"]
        for overlap in (0.5, 0.7):
            needed = np.concatenate(
                [first_hits(*pair, overlap) for pair in zip(truths, found, strict=True)]
            )
            row += [f"{np.mean(needed <= first):.3f}" for first in (30, 100, 300, 10**9)]
        yield row


def surfaces() -> None:
    table("Rooms", ["Points", "By normals", "By distances, at the best `k`"], room_rows())
    table("Surfaces", ["Input", "fhseg", "NumPy and SciPy", "Gain"], surface_rows())


def proposals() -> None:
    table("Selective search", ["Input", "fhseg", "OpenCV", "Gain"], search_rows())


def recall() -> None:
    methods = {
        "OpenCV, fast": partial(opencv_search, mode="fast"),
        **{mode: partial(fhseg.selective_search, mode=mode) for mode in get_args(Mode.__value__)},
    }
    header = [f"{first} at {overlap}" for overlap in (0.5, 0.7) for first in (30, 100, 300, "All")]
    rows = recall_rows(Path(os.environ["FHSEG_BSDS"]) / "val", methods)
    table("Recall", ["Mode", "Boxes", *header], rows)


def knn() -> None:
    table("Memory of `segment_knn`", ["Picture", "Bytes per pixel"], knn_rows())


PARTS = {part.__name__: part for part in (surfaces, proposals, recall, knn)}


def main(names: Iterable[str] = PARTS) -> None:
    for name in names:
        PARTS[name]()


if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(PARTS):
        sys.exit(__doc__)
    main(sys.argv[1:] or PARTS)
