from collections.abc import Sequence
from typing import Any, Literal, Self, TypedDict, final

import numpy as np
from numpy.typing import NDArray

from ._arrays import Labels, Picture
from ._objects import _Options
from ._options import GridOptions, Tau
from ._surfaces import PointSettings
from .dask._chunks import Box
from .dask._tasks import Inputs, Place

type _Floats = NDArray[np.float64]
type _Histograms = list[NDArray[np.uint64]]
type _Bytes = NDArray[np.uint8]
type _Counts = NDArray[np.int64]
type _Indices = NDArray[np.uint32]

__all__ = [
    "Grouped",
    "MergeTree",
    "Regions",
    "Remainder",
    "Scene",
    "add_histograms",
    "affinity",
    "band_spans",
    "block_histograms",
    "check_edge_count",
    "check_size",
    "check_unmasked",
    "combine_remainders",
    "contract_block",
    "cut_chunks",
    "default_k",
    "felzenszwalb",
    "graph_segmentation",
    "grey_scale",
    "kmeans",
    "kmeans_merge",
    "luv",
    "mean_shift",
    "plan_blocks",
    "segment",
    "segment_batch",
    "segment_by_distance",
    "segment_by_normals",
    "segment_graph",
    "segment_knn",
    "segment_mesh",
    "selective_search",
    "stop_calling_python",
    "stop_idle_threads",
    "superpixels",
    "version",
]

class _Search(TypedDict):
    n_neighbors: int
    radius: float | None

class _GraphSettings(TypedDict):
    n_nodes: int | None
    min_size: int
    tau: Tau

class _BlockPlan(TypedDict):
    passes: list[list[int]]
    halo: list[int]

class _Corners(TypedDict):
    start: list[int]
    stop: list[int]

class _Outcome(TypedDict):
    remainder: Remainder
    nodes: int
    finished: NDArray[np.uint64]
    numbers: Labels

version: str

def stop_idle_threads() -> None: ...
def stop_calling_python() -> None: ...
def segment_batch(
    pictures: list[Picture], options: GridOptions, labels: list[Labels], threads: int | None
) -> None: ...
def check_size(axes: Sequence[int]) -> None: ...
def check_edge_count(count: int) -> None: ...
def segment(
    picture: Picture, options: GridOptions, labels: Labels, threads: int | None
) -> None: ...
def segment_knn(
    picture: Picture,
    ks: list[float],
    search: _Search,
    sigma: float,
    min_size: int,
    threads: int | None,
) -> list[Labels]: ...
def segment_graph(
    edges: NDArray[Any],
    weights: NDArray[Any],
    ks: list[float],
    settings: _GraphSettings,
    threads: int | None,
) -> list[Labels]: ...
def felzenszwalb(
    picture: Picture,
    scale: float,
    sigma: float,
    min_size: int,
    labels: NDArray[np.intp],
    threads: int | None,
) -> None: ...
def graph_segmentation(
    picture: Picture, sigma: float, k: float, min_size: int, labels: Labels, threads: int | None
) -> None: ...
def mean_shift(
    picture: Picture, spatial_radius: float, range_radius: float, min_size: int, threads: int | None
) -> Labels: ...
def kmeans_merge(
    picture: Picture, n_colors: int, n_regions: int | None, threads: int | None
) -> Labels: ...
def grey_scale(regions: Regions, picture: Picture) -> list[tuple[float, float]]: ...
def luv(colors: NDArray[np.float32], channels: int) -> NDArray[np.float32]: ...
def kmeans(
    points: NDArray[np.float32], weights: NDArray[np.float32], k: int, threads: int | None
) -> NDArray[np.uint32]: ...
def affinity(regions: Regions, picture: Picture) -> list[_Floats]: ...
def default_k(axes: Sequence[int]) -> float: ...
def block_histograms(picture: Picture, origin: Sequence[int], pixels: int) -> _Histograms: ...
def add_histograms(pixels: int, parts: Sequence[_Histograms]) -> _Histograms: ...
def band_spans(histograms: _Histograms) -> list[dict[str, float]]: ...
def plan_blocks(picture: Picture, options: GridOptions) -> _BlockPlan: ...
def cut_chunks(chunks: Box) -> list[_Corners]: ...
def contract_block(
    inputs: Inputs, place: Place, options: GridOptions, stage: int, threads: int | None
) -> _Outcome: ...
def combine_remainders(
    remainders: Sequence[Remainder],
    place: Place,
    options: GridOptions,
    stage: int,
    threads: int | None,
) -> _Outcome: ...

@final
class Remainder:
    def __new__(cls, nodes: bytes, links: bytes, seam: bytes) -> Self: ...
    def __getnewargs__(self) -> tuple[bytes, bytes, bytes]: ...

class _Measurements(TypedDict):
    pixels: _Counts
    start: _Counts
    end: _Counts
    area: _Floats
    perimeter: _Floats
    centroid: _Floats

class _Borders(TypedDict):
    labels: NDArray[np.uint64]
    lengths: _Counts

class _Runs(TypedDict):
    rows: _Indices
    starts: _Indices
    ends: _Indices

@final
class Regions:
    def __new__(
        cls,
        labels: NDArray[Any],
        axes: Sequence[int],
        threads: int | None,
        background: int | None = ...,
    ) -> Self: ...
    def labels(self) -> NDArray[np.uint64]: ...
    def areas(self) -> _Floats: ...
    def measure(self, spacing: Sequence[float] | None) -> _Measurements: ...
    def intensities(
        self, picture: Picture
    ) -> dict[Literal["mean", "std", "min", "max"], _Floats]: ...
    def mean_colors(self, picture: Picture) -> _Floats: ...
    def pool(self, values: Picture, reduce: str) -> _Floats: ...
    def adjacency(self) -> _Borders: ...
    def paint(self, palette: _Bytes, size: int) -> _Bytes: ...
    def colorize(self) -> _Bytes: ...
    def overlay(self, picture: Picture, color: Sequence[int]) -> _Bytes: ...
    def grouped(self) -> Grouped: ...
    def remove_slivers(self, picture: Picture) -> Labels: ...
    def merge(self, picture: Picture, n_regions: int | None) -> Labels: ...
    def relabel(self, groups: _Indices) -> Labels: ...
    def scores(self, truths: list[Regions]) -> dict[str, float]: ...

@final
class Grouped:
    def __new__(
        cls,
        count: int,
        regions: _Indices,
        rows: _Indices,
        starts: _Indices,
        ends: _Indices,
        threads: int | None,
    ) -> Self: ...
    def counts(self) -> _Indices: ...
    def runs(self) -> _Runs: ...
    def trace(
        self, start: int, stop: int, transform: Sequence[float], as_multi: bool
    ) -> list[bytes]: ...

def superpixels(picture: Picture, n_regions: int, options: _Options) -> NDArray[np.int32]: ...

@final
class MergeTree:
    def __new__(cls, picture: Picture, leaves: Regions | None, options: _Options) -> Self: ...
    def leaf_count(self) -> int: ...
    def cut(
        self, *, n_regions: int | None = None, level: float | None = None
    ) -> NDArray[np.int32]: ...
    def linkage(self) -> NDArray[np.float64]: ...
    def contours(self) -> NDArray[np.float32]: ...

@final
class Scene:
    def __new__(cls, picture: Picture) -> Self: ...
    def leaves(self) -> NDArray[np.uint32]: ...
    def tree(self, numbers: NDArray[np.float32]) -> MergeTree: ...
    def examples(
        self, numbers: NDArray[np.float32]
    ) -> tuple[list[NDArray[np.uint32]], NDArray[np.float32]]: ...

def segment_mesh(
    vertices: NDArray[Any],
    faces: NDArray[Any],
    ks: list[float],
    min_size: int,
    mask: NDArray[np.uint8] | None,
    threads: int | None,
) -> list[Labels]: ...
def segment_by_distance(
    points: NDArray[np.float64], dims: int, settings: PointSettings
) -> list[Labels]: ...
def segment_by_normals(
    points: NDArray[np.float64], normals: NDArray[np.float64] | None, settings: PointSettings
) -> list[Labels]: ...
def check_unmasked(name: str, values: NDArray[np.float64], mask: NDArray[np.uint8]) -> None: ...
def selective_search(
    picture: Picture, mode: str, max_boxes: int | None, seed: int, threads: int | None
) -> NDArray[np.int32]: ...
