"""Regions as geometries."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._labelled import label_array, without_band
from ._options import number_list

type Transform = Sequence[float] | NDArray[Any] | None
# Geometries in well-known binary, some regions at a time.
type Batches = Iterator[list[bytes]]

# A run gives at most four points, so a batch's geometries take some tens of megabytes.
_BATCH_RUNS = 2**19
# In GEOS a geometry takes at most this many times the bytes of its well-known binary.
_GEOS_GROWTH = 6
_IDENTITY = [1.0, 0.0, 0.0, 0.0, 1.0, 0.0]


def polygons(
    labels: ArrayLike,
    transform: Transform = None,
    *,
    background: int | None = 0,
    threads: int | None = None,
) -> NDArray[np.object_]:
    """Trace each region along the sides of its pixels. Needs the geo extra.

    Parameters
    ----------
    labels : array_like of int
        A picture's labels.
    transform : Affine or sequence of float, optional
        rasterio's transform, or its six numbers ``a, b, c, d, e, f``, which put the corner of a
        pixel at ``x = a * column + b * row + c`` and ``y = d * column + e * row + f``. The default
        is an xarray's own coordinates, and otherwise x is the column and y the row.
    background, threads
        As for `region_stats`.

    Returns
    -------
    geometries : ndarray of shapely geometries
        One valid geometry per region, in label order like the rows of `region_stats`. It is a
        ``Polygon`` if the region's pixels are connected by their sides, and otherwise a
        ``MultiPolygon``. Outer rings run anticlockwise.

    Examples
    --------
    >>> polygons([[1, 1, 2]], (10, 0, 500, 0, -10, 80))[0].wkt
    'POLYGON ((500 80, 500 70, 520 70, 520 80, 500 80))'
    """
    return as_shapely(trace(labels, transform, background, threads, as_multi=False))


def trace(
    labels: ArrayLike,
    transform: Transform,
    background: int | None,
    threads: int | None,
    *,
    as_multi: bool,
) -> Batches:
    """With `as_multi`, a region of one piece is a ``MultiPolygon`` too."""
    numbers = coefficients(transform, labels)
    grouped = label_array(labels, background).regions(threads).grouped()
    for start, stop in batch_bounds(grouped.counts()):
        yield grouped.trace(start, stop, numbers, as_multi)


def batch_bounds(run_counts: NDArray[Any]) -> Iterable[tuple[int, int]]:
    """Cuts the regions into ranges with similar numbers of runs. There is at least one range."""
    batches = np.cumsum(run_counts, dtype=np.int64) // _BATCH_RUNS
    cuts = np.flatnonzero(np.diff(batches)) + 1
    return itertools.pairwise([0, *cuts.tolist(), len(run_counts)])


def as_shapely(batches: Batches) -> NDArray[np.object_]:
    try:
        import shapely
    except ImportError as error:
        raise ImportError("polygons need shapely: pip install 'fhseg[geo]'") from error
    geometries = []
    for batch in batches:
        # GEOS may abort when it runs out of memory, so NumPy finds out first whether there is room.
        np.empty(_GEOS_GROWTH * sum(map(len, batch)) + 2**20, np.uint8)
        geometries.append(shapely.from_wkb(np.array(batch, object)))
    return np.concatenate(geometries)


def coefficients(transform: Transform, labels: Any) -> list[float]:
    """The six numbers of a transform."""
    if transform is None:
        return _own_transform(without_band(labels)) if hasattr(labels, "coords") else _IDENTITY
    numbers = number_list(
        "transform", transform.ravel() if isinstance(transform, np.ndarray) else transform
    )
    if len(numbers) != 6 and numbers[6:] != [0, 0, 1]:
        raise ValueError(f"transform must be an Affine or its six numbers, not {transform!r}")
    _, b, c, _, e, f = numbers[:6]
    if c == e == 0 and f < 0 < b:
        raise ValueError(
            f"transform {transform!r} is in the order of GDAL's geotransform: "
            "pass Affine.from_gdal(*transform)"
        )
    return numbers[:6]


def _own_transform(labels: Any) -> list[float]:
    """Where an xarray's pixels lie. Its coordinates are those of their centres."""
    axes = [np.asarray(labels.coords.get(name, [])) for name in labels.dims]
    if len(axes) != 2 or not all(len(at) > 1 and at.dtype.kind in "iuf" for at in axes):
        # A rotated raster, or a single row, has its place only in what rioxarray keeps.
        is_raster = hasattr(labels, "rio") and labels.rio.grid_mapping in labels.coords
        return list(labels.rio.transform())[:6] if is_raster else _IDENTITY
    rows = []
    for axis, name in enumerate(labels.dims):
        centres = axes[axis].astype(np.float64)
        step = (centres[-1] - centres[0]) / (len(centres) - 1)
        if np.abs(centres - centres[0] - step * np.arange(len(centres))).max() > abs(step) / 4:
            raise ValueError(f"the coordinates of {name!r} are unevenly spaced: pass a transform")
        rows.append([step * axis, step * (1 - axis), centres[0] - step / 2])
    is_transposed = str(labels.dims[0]).lower() in ("x", "lon", "longitude")
    y, x = rows[::-1] if is_transposed else rows
    return [*x, *y]
