"""The command line, from start to finish."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import tifffile

import fhseg
from common import PHOTOS, fhseg_command, race, small_photos, table, times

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


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "in").mkdir()
        for index, pixels in enumerate(small_photos() * 50):
            cv2.imwrite(str(folder / f"in/{index}.jpg"), pixels[..., ::-1])
        table("One file", ["Command", "Time"], single(folder))
        table("A folder of JPEGs", ["Files", "OpenCV loop", "euclidean", "planes"], batch(folder))
