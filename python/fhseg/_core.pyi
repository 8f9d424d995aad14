from collections.abc import Sequence
from typing import Any, Self, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

from ._arrays import Labels, Picture
from ._options import GridOptions, Tau

_Bytes: TypeAlias = NDArray[np.uint8]
_Floats: TypeAlias = NDArray[np.float64]
_Box: TypeAlias = tuple[Sequence[int], Sequence[int]]
_Stage: TypeAlias = int | list[Labels] | None
_Outcome: TypeAlias = tuple[Piece, int, NDArray[np.uint64], Labels]
_Search: TypeAlias = tuple[int, float | None]

__all__ = [
    "Piece",
    "Regions",
    "affinity",
    "check_edge_count",
    "check_size",
    "combine_pieces",
    "contract_block",
    "extremes",
    "felzenszwalb",
    "graph_segmentation",
    "grey_scale",
    "kmeans",
    "kmeans_merge",
    "luv",
    "mean_shift",
    "plan_blocks",
    "segment",
    "segment_graph",
    "segment_knn",
    "segment_points",
    "stop_idle_threads",
    "version",
]

version: str

def stop_idle_threads() -> None: ...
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
def segment_points(
    points: _Floats, dims: int, ks: list[float], search: _Search, min_size: int, threads: int | None
) -> list[Labels]: ...
def segment_graph(
    edges: NDArray[Any],
    weights: NDArray[Any],
    ks: list[float],
    settings: tuple[int | None, int, Tau],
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
def grey_scale(regions: Regions, picture: Picture) -> tuple[int, float, float]: ...
def luv(colours: NDArray[np.float32], channels: int) -> NDArray[np.float32]: ...
def kmeans(
    points: NDArray[np.float32], weights: NDArray[np.float32], k: int, threads: int | None
) -> NDArray[np.uint32]: ...
def affinity(regions: Regions, picture: Picture) -> list[_Floats]: ...
def extremes(picture: Picture, origin: Sequence[int]) -> tuple[float, float]: ...
def plan_blocks(picture: Picture, options: GridOptions) -> tuple[int, list[int]]: ...
def contract_block(
    picture: Picture,
    boxes: Sequence[_Box],
    extremes: tuple[float, float],
    options: GridOptions,
    stage: _Stage,
    threads: int | None,
) -> _Outcome: ...
def combine_pieces(
    pieces: Sequence[Piece],
    boxes: Sequence[_Box],
    options: GridOptions,
    stage: _Stage,
    threads: int | None,
) -> _Outcome: ...

@final
class Piece:
    def __new__(cls, nodes: bytes, links: bytes, pins: bytes) -> Self: ...
    def __getnewargs__(self) -> tuple[bytes, bytes, bytes]: ...

@final
class Regions:
    def __new__(cls, labels: NDArray[Any], axes: Sequence[int], threads: int | None) -> Self: ...
    def labels(self) -> NDArray[np.uint64]: ...
    def geometry(self) -> _Floats: ...
    def intensities(self, picture: Picture) -> _Floats: ...
    def mean_colours(self, picture: Picture) -> _Floats: ...
    def adjacency(self) -> NDArray[np.uint64]: ...
    def paint(self, palette: _Bytes, size: int) -> _Bytes: ...
    def colorize(self) -> _Bytes: ...
    def overlay(self, picture: Picture, colour: Sequence[int]) -> _Bytes: ...
    def remove_slivers(self, picture: Picture) -> Labels: ...
    def merge(self, picture: Picture, n_regions: int | None) -> Labels: ...
    def relabel(self, groups: NDArray[np.uint32]) -> Labels: ...
    def scores(self, truths: list[Regions]) -> list[float]: ...
