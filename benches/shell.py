"""The command line, from start to finish."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import cv2
import nibabel
import numpy as np
import rasterio
import SimpleITK as sitk
import tifffile
import zarr
from numpy.typing import NDArray

import fhseg
from common import PHOTOS, fhseg_command, photo, race, run_watched, small_photos, table, times
from fhseg.cli.methods import METHODS

OPENCV_LOOP = """
import cv2, pathlib, sys
segmenter = cv2.ximgproc.segmentation.createGraphSegmentation(0.8, 300, 20)
for path in pathlib.Path(sys.argv[1]).iterdir():
    labels = segmenter.processImage(cv2.imread(path))
    assert cv2.imwrite(f"{sys.argv[2]}/{path.stem}.png", labels.astype("uint16"))
"""


def timed(*commands: list[str], rounds: int) -> list[float]:
    calls = (partial(subprocess.run, c, check=True, stdout=subprocess.DEVNULL) for c in commands)
    return race(*calls, rounds=rounds)


def single(folder: Path) -> Iterator[list[object]]:
    one = partial(fhseg_command, "segment", folder / "in/0.jpg", "-o", folder / "l.tif")
    commands = {
        '`python -c "import numpy"`': [sys.executable, "-c", "import numpy"],
        "`fhseg --help`": fhseg_command("--help"),
        "481x321, labels and overlay": one("--overlay", folder / "o.png"),
        "481x321, `--method commute-time`": one("--method", "commute-time"),
        "1.8 MP, labels and overlay": fhseg_command(
            "segment",
            PHOTOS / "nature/Dune.jpg",
            "-o",
            folder / "big.tif",
            "--overlay",
            folder / "o.png",
        ),
    }
    for name, seconds in zip(commands, timed(*commands.values(), rounds=5), strict=True):
        yield [name, f"{seconds * 1e3:.0f} ms"]


def batch(folder: Path) -> Iterator[list[object]]:
    for name, source in (("300 of 481x321", folder / "in"), ("12 of 1 to 5 MP", PHOTOS / "nature")):
        command = partial(fhseg_command, "segment", source, "-o", folder / "out", "--color")
        loop = [sys.executable, "-c", OPENCV_LOOP, str(source), str(folder)]
        peer, *ours = timed(loop, command("euclidean"), command("planes"), rounds=1)
        last = sorted(source.iterdir())[-1]
        expected = fhseg.segment(cv2.imread(str(last), cv2.IMREAD_COLOR_RGB))
        assert np.array_equal(tifffile.imread(folder / f"out/{last.stem}.tif"), expected)
        yield [name, f"{peer:.1f} s", *(times(peer / seconds) for seconds in ours)]


def save_geotiff(path: Path, pixels: NDArray[np.uint8]) -> None:
    height, width, count = pixels.shape
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 5e5, 0, -10, 5e6)}
    layout = {"dtype": "uint8", "tiled": True, "compress": "deflate"}
    with rasterio.open(path, "w", "GTiff", width, height, count, **place, **layout) as file:
        file.write(pixels.transpose(2, 0, 1))


PICTURES = {
    "photo.png": lambda path, pixels: cv2.imwrite(str(path), pixels[..., ::-1]),
    "photo.tif": partial(tifffile.imwrite, compression="lzw"),
    "map.tif": save_geotiff,
    "array.zarr": lambda path, pixels: zarr.create_array(path, data=pixels),
}
VOLUMES = {
    "stack.ome.tif": partial(tifffile.imwrite, compression="zlib", metadata={"axes": "ZYX"}),
    "scan.nii.gz": lambda path, voxels: nibabel.Nifti1Image(voxels.T, np.eye(4)).to_filename(path),
    "scan.nrrd": lambda path, voxels: sitk.WriteImage(sitk.GetImageFromArray(voxels), path, True),
}


def shell_and_library(
    source: Path, segment: Callable[[], NDArray[np.int32]], *options: str
) -> list[str]:
    """The command's time, and how much of it `segment` takes on the same values."""
    command = fhseg_command("segment", source, "-o", source.with_name("l.tif"), "-q", *options)
    shell, library = race(partial(subprocess.run, command, check=True), segment, rounds=2)
    assert np.array_equal(tifffile.imread(source.with_name("l.tif")), segment())
    return [f"{shell:.2f} s", f"{library / shell:.0%}"]


def families(folder: Path) -> Iterator[list[object]]:
    pictures = {"small": photo("Garden", (481, 321)), "large": photo("Garden", (2560, 1600))}
    for name, save in (PICTURES | VOLUMES).items():
        row: list[object] = [f"`{name}`"]
        for size, values in pictures.items():
            if name in VOLUMES:
                # The view moves by a pixel from each slice to the next.
                slices = [np.roll(values[::4, ::4, 1], step, axis=1) for step in range(16)]
                values = np.stack(slices)
            (folder / size).mkdir(exist_ok=True)
            save(folder / size / name, values)
            segment = partial(fhseg.segment, values, channel_axis=None if name in VOLUMES else -1)
            row += shell_and_library(folder / size / name, segment)
        yield row


def methods(folder: Path) -> Iterator[list[object]]:
    """Each method's command, and how much of its time the Python function takes."""
    sizes = [photo("RainDrops", (481, 321)), photo("RainDrops")]
    for name, entry in METHODS.items():
        row: list[object] = [f"`{name}`"]
        for pixels in sizes:
            tifffile.imwrite(source := folder / "method.tif", pixels)
            function = partial(getattr(fhseg, entry.function), pixels)
            row += shell_and_library(source, function, "--method", name)
        yield row


def crowded(folder: Path) -> Iterator[list[object]]:
    (folder / "huge").mkdir()
    pixels = photo("Elephants_5640x3172")
    for index in range(8):
        cv2.imwrite(str(folder / f"huge/{index}.bmp"), pixels)
    for threads in (2, 8):
        command = ["segment", folder / "huge", "-o", folder / "out", "--threads", threads, "-q"]
        yield [threads, f"{run_watched(fhseg_command(*command))[1] / 1e9:.1f} GB"]


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "in").mkdir()
        for index, pixels in enumerate(small_photos() * 50):
            cv2.imwrite(str(folder / f"in/{index}.jpg"), pixels[..., ::-1])
        table("One file", ["Command", "Time"], single(folder))
        table("A folder of JPEGs", ["Files", "OpenCV loop", "euclidean", "planes"], batch(folder))
        header = ["File", "Small", "Of it segmenting", "Large", "Of it segmenting"]
        table("Each family of files", header, families(folder))
        table("Each method", ["Method", *header[1:]], methods(folder))
        table("Eight pictures of 18 MP", ["Threads", "Peak memory"], crowded(folder))
