"""DICOM files and series, NRRD and MetaImage, by SimpleITK."""

import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray

from ..axes import split_frames
from ..detect import head_of, is_dicom
from ..geometry import MILLIMETRE, Unit, in_scanner, scanner_affine
from ..names import plain_name, suffix_of
from ..raster import Raster, Selection, Window
from ..writing import COMPRESSION_LEVEL, SIGNATURE, Result

# What matters among its warnings becomes an error here.
sitk.ProcessObject.SetGlobalWarningDisplay(False)

# ITK's axes point left and posterior, and NIfTI's right and anterior.
_FLIP = np.diag([-1.0, -1.0, 1.0, 1.0])
# How far a slice may lie from its place in an even series, as a share of the step.
_MOST_UNEVENNESS = 0.1
# ITK takes any NRRD's lengths for millimetres. Where they are not, we keep its numbers, so that
# labels lie on the scan in its viewers, but do not repeat its unit.
_OTHER_UNITS = re.compile(rb'\n(space )?units:(?!.*"mm")')
_HEADER_LENGTH = 1 << 14
_SERIES_NAME = "0008|103e"
# ITK sets up its global state on first use and without a lock, so two threads in it can crash.
_ONE_AT_A_TIME = threading.Lock()


@contextmanager
def _in_itk(problem: str = "is damaged, or is no image") -> Iterator[None]:
    """Gives this thread its turn, and cuts the places in ITK's source code out of its messages."""
    try:
        with _ONE_AT_A_TIME:
            yield
    except RuntimeError as error:
        last_line = str(error).strip().splitlines()[-1]
        cause = re.sub(r"^.*(ERROR:|\(0x\w+\):) *", "", last_line)
        raise ValueError(f"{problem} ({cause})") from error


class _Voxels:
    """An image as an array of time points, slices, rows, columns and bands."""

    def __init__(self, size: tuple[int, ...], bands: int, read: Callable[[], NDArray[Any]]) -> None:
        self.shape = (*(*size, 1, 1)[3::-1], bands)
        self._read = cache(read)

    def __getitem__(self, window: Window) -> NDArray[Any]:
        return self._read().reshape(self.shape)[window]


def open_frames(path: Path, selection: Selection) -> list[Raster]:
    if not path.is_dir():
        header = _header(path)
        unit = None if _OTHER_UNITS.search(head_of(path, _HEADER_LENGTH)) else MILLIMETRE
        return _frames(header, header.GetSize(), _affine(header), partial(_read, path), unit)
    with plain_name(path) as folder, _in_itk():
        series = [
            [
                path / Path(name).name
                for name in sitk.ImageSeriesReader.GetGDCMSeriesFileNames(folder, uid)
            ]
            for uid in sitk.ImageSeriesReader.GetGDCMSeriesIDs(folder)
        ]
    # GDCM passes over a file that it cannot read, which would shorten the series.
    listed = {file for files in series for file in files}
    for file in sorted(set(path.iterdir()) - listed):
        is_candidate = file.is_file() and not file.name.startswith((".", "DICOMDIR"))
        if is_candidate and is_dicom(head_of(file)):
            raise ValueError(f"holds {file.name}, which is damaged or is no image: move it away")
    if len(series) > 1 and (selection.frame is None or not 0 <= selection.frame < len(series)):
        counts = ", ".join(f"{n} ({_description(files)})" for n, files in enumerate(series[:10]))
        raise ValueError(
            f"holds {len(series)} DICOM series: pass --frame with one of {counts}, "
            "or name the files to segment each alone"
        )
    if len(series) <= 1:
        return _series_frames(series[0]) if series else []
    # Only the chosen series has to make a volume, so it stands in for the others.
    return _series_frames(series[selection.frame or 0])[:1] * len(series)


def _description(files: list[Path]) -> str:
    header = _header(files[0])
    name = header.GetMetaData(_SERIES_NAME).strip() if header.HasMetaDataKey(_SERIES_NAME) else ""
    count = f"{len(files)} files" if len(files) > 1 else "1 file"
    return f"{name}, {count}" if name else count


def _series_frames(files: list[Path]) -> list[Raster]:
    headers = [_header(file) for file in files]
    first, affine = headers[0], _affine(headers[0])
    if len(files) == 1:
        return _frames(first, first.GetSize(), affine, partial(_read, files[0]))
    if any(header.GetSize() != (*first.GetSize()[:2], 1) for header in headers):
        raise ValueError("holds DICOM files that are not slices of one size: name each file")
    # The step is taken from the slices' own positions, so that a tilted gantry keeps its shear.
    corners = np.array([_affine(header)[:3, 3] for header in headers])
    affine[:3, 2] = step = (corners[-1] - corners[0]) / (len(files) - 1)
    offsets = corners - corners[0] - np.outer(np.arange(len(files)), step)
    if np.linalg.norm(offsets, axis=1).max() >= _MOST_UNEVENNESS * np.linalg.norm(step):
        raise ValueError(
            "has slices that are missing, repeated or unevenly spaced, so they make no volume: "
            "resample the series, or name the files to segment each alone"
        )
    size = (*first.GetSize()[:2], len(files))
    # Each slice may have a scale of its own, and so a type of its own.
    return _frames(first, size, affine, lambda: np.stack([_read(file) for file in files]))


def _frames(
    header: Any,
    size: tuple[int, ...],
    affine: NDArray[Any],
    read: Callable[[], NDArray[Any]],
    unit: Unit | None = MILLIMETRE,
) -> list[Raster]:
    voxels = _Voxels(size, header.GetNumberOfComponents(), read)
    return split_frames(voxels, "TZYXC", in_scanner(affine, unit))


@contextmanager
def _reader(path: Path) -> Iterator[Any]:
    head = head_of(path)
    with plain_name(path) as name, _in_itk():
        reader = sitk.ImageFileReader()
        # Left to itself, ITK goes by the suffix.
        if is_dicom(head) or suffix_of(path) == ".dcm":
            reader.SetImageIO("GDCMImageIO")
        else:
            reader.SetImageIO("NrrdImageIO" if head.startswith(b"NRRD") else "MetaImageIO")
        reader.SetFileName(name)
        yield reader


def _header(path: Path) -> Any:
    with _reader(path) as reader:
        reader.ReadImageInformation()
        return reader


def _read(path: Path) -> NDArray[Any]:
    with _reader(path) as reader:
        return np.asarray(sitk.GetArrayFromImage(reader.Execute()))


def _affine(header: Any) -> NDArray[np.float64]:
    count = header.GetDimension()
    steps = np.reshape(header.GetDirection(), (count, count)) * header.GetSpacing()
    spatial = min(count, 3)
    affine = np.eye(4)
    affine[:spatial, :spatial] = steps[:spatial, :spatial]
    affine[:spatial, 3] = header.GetOrigin()[:spatial]
    return _FLIP @ affine


def write(path: Path, result: Result, threads: int | None) -> None:
    voxels = np.asarray(result.array)
    voxels = voxels if len(result.shape) == 3 else voxels[np.newaxis]
    affine = _FLIP @ scanner_affine(result.geometry)
    spacing = np.linalg.norm(affine[:3, :3], axis=0)
    with plain_name(path) as name, _in_itk("ITK failed"):
        image = sitk.GetImageFromArray(voxels, isVector=result.has_bands)
        image.SetSpacing(spacing.tolist())
        image.SetDirection((affine[:3, :3] / spacing).ravel().tolist())
        image.SetOrigin(affine[:3, 3].tolist())
        image.SetMetaData("software", SIGNATURE)
        sitk.WriteImage(image, name, useCompression=True, compressionLevel=COMPRESSION_LEVEL)
