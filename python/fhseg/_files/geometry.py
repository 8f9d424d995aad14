"""How large a raster's pixels are and where they lie: what a reader hands on to a writer."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Unit(NamedTuple):
    symbol: str
    # As OME-Zarr spells it.
    name: str
    metres: float
    other_spellings: tuple[str, ...] = ()

    @property
    def ascii(self) -> str:
        return self.symbol.replace("µ", "u").replace("Å", "A")


MICROMETRE = Unit("µm", "micrometer", 1e-6, ("um", "\u03bcm", "\\u00b5m", "micron", "microns"))
MILLIMETRE = Unit("mm", "millimeter", 1e-3)
_UNITS = (
    Unit("pm", "picometer", 1e-12),
    Unit("Å", "angstrom", 1e-10, ("\\u00c5",)),
    Unit("nm", "nanometer", 1e-9),
    MICROMETRE,
    MILLIMETRE,
    Unit("cm", "centimeter", 1e-2),
    Unit("in", "inch", 0.0254),
    Unit("ft", "foot", 0.3048, ("us survey foot",)),
    Unit("m", "meter", 1.0, ("metre",)),
    Unit("km", "kilometer", 1e3),
)


def find_unit(text: str | None) -> Unit | None:
    spelled = (text or "").lower()
    matches = (u for u in _UNITS if spelled in (u.symbol.lower(), u.name, *u.other_spellings))
    return next(matches, None)


@dataclass(frozen=True)
class OnMap:
    """A place on the Earth, in any of the ways that GDAL knows."""

    # As well-known text.
    crs: str | None = None
    # From column and row to x and y, in the order of rasterio's `Affine`.
    transform: tuple[float, ...] | None = None
    # rasterio's ground control points and rational polynomial coefficients.
    control_points: Any = None
    polynomials: Any = None


@dataclass(frozen=True)
class InScanner:
    """A place in a patient."""

    # From column, row and slice to right, anterior and superior, as in NIfTI.
    affine: NDArray[np.float64]
    # A NIfTI header has two transforms, and viewers differ in which they trust.
    nifti_header: Any = None


@dataclass(frozen=True)
class Geometry:
    # A pixel's size along each spatial axis. It is NaN along an axis that the file leaves open.
    spacing: tuple[float, ...] | None = None
    unit: Unit | None = None
    # The centre of the first pixel, on a microscope's stage.
    origin: tuple[float, ...] | None = None
    place: OnMap | InScanner | None = None

    @property
    def full_spacing(self) -> tuple[float, ...] | None:
        """The spacing, if it is known along every axis."""
        return self.spacing if self.spacing and all(map(math.isfinite, self.spacing)) else None

    @property
    def pixel_measure(self) -> float:
        """A pixel's area or a voxel's volume, also where the axes are not at right angles."""
        matrix = self._matrix()
        if matrix is not None and len(matrix) == len(self.spacing or ()):
            return abs(float(np.linalg.det(matrix[:, :-1])))
        return math.prod(self.spacing or ())

    def of_slice(self, index: int) -> Geometry:
        """The geometry of one slice of a volume."""
        place = self.place
        if isinstance(place, InScanner) and index:
            shift = np.eye(4)
            shift[2, 3] = index
            place = InScanner(place.affine @ shift)
        spacing, origin = (values and values[-2:] for values in (self.spacing, self.origin))
        return Geometry(spacing, self.unit, origin, place)

    def of_pile(self) -> Geometry:
        """The geometry of such pictures laid on each other, at an unknown distance."""
        spacing, origin = self.spacing, self.origin
        return replace(
            self, spacing=spacing and (math.nan, *spacing), origin=origin and (0.0, *origin)
        )

    def contradicts(self, other: Geometry) -> bool:
        """Whether both give a place, and not the same. Coordinate systems are not compared."""
        first, second = self._matrix(), other._matrix()
        if first is None or second is None or first.shape != second.shape:
            return False
        steps, origins = np.hsplit(np.abs(first - second) / np.abs(first[:, :-1]).max(), [-1])
        return bool(steps.max() > 1e-4 or origins.max() > 0.1)

    def _matrix(self) -> NDArray[np.float64] | None:
        if isinstance(self.place, InScanner):
            return self.place.affine[:3]
        if self.place is None or self.place.transform is None:
            return None
        return np.reshape(self.place.transform, (2, 3))


def calibrated(
    sizes: Sequence[float | None],
    units: Sequence[str | None],
    origin: Sequence[float] | None = None,
) -> Geometry:
    """From a pixel's size and its unit along each axis. All are put in the last axis's unit."""
    found = [find_unit(unit) for unit in units]
    common = found[-1]
    factors = [unit.metres / common.metres if unit and common else 1.0 for unit in found]
    spacing = tuple(
        size * factor if size and size > 0 else math.nan
        for size, factor in zip(sizes, factors, strict=True)
    )
    if all(map(math.isnan, spacing)):
        return Geometry()
    start = tuple(np.multiply(origin, factors).tolist()) if origin else None
    return Geometry(spacing, common, start)


def in_scanner(
    affine: NDArray[np.float64], unit: Unit | None, nifti_header: Any = None
) -> Geometry:
    spacing = np.linalg.norm(affine[:3, :3], axis=0)[::-1].tolist()
    sizes = tuple(size or math.nan for size in spacing)
    return Geometry(sizes, unit, place=InScanner(affine, nifti_header))


def scanner_affine(geometry: Geometry) -> NDArray[np.float64]:
    """The affine, in millimetres, with which to write any raster as a scan."""
    millimetres = geometry.unit.metres / MILLIMETRE.metres if geometry.unit else 1.0
    if isinstance(geometry.place, InScanner):
        affine = geometry.place.affine
    else:
        sizes = np.nan_to_num(geometry.spacing or (), nan=1.0)[::-1]
        affine = np.diag([*sizes, *[1.0] * (4 - len(sizes))])
    return np.array([[millimetres]] * 3 + [[1.0]]) * affine
