"""What the benchmarks share: photographs, timing, memory and tables."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import psutil
from numpy.typing import NDArray

# Debian's mate-backgrounds package.
PHOTOS = Path(os.environ.get("FHSEG_PHOTOS", "/usr/share/backgrounds/mate"))


def photo(name: str, size: tuple[int, int] | None = None) -> NDArray[np.uint8]:
    """An RGB photograph, shrunk to `size` (width, height) if given."""
    paths = sorted(PHOTOS.rglob(f"{name}.jpg"))
    if not paths:
        sys.exit(f"no {name}.jpg in {PHOTOS}: install mate-backgrounds, or set FHSEG_PHOTOS")
    pixels = cv2.imread(str(paths[0]), cv2.IMREAD_COLOR_RGB)
    return pixels if size is None else cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)


def small_photos() -> list[NDArray[np.uint8]]:
    names = ("Dune", "Garden", "LadyBird", "RainDrops", "Elephants", "GreenMeadow")
    return [photo(name, (481, 321)) for name in names]


def largest_photo() -> NDArray[np.uint8]:
    """15 megapixels."""
    return photo("Elephants_5640x3172")[:, :4730].copy()


def opencv(pixels: NDArray[Any]) -> NDArray[np.int32]:
    return cv2.ximgproc.segmentation.createGraphSegmentation(0.8, 300, 20).processImage(pixels)


def race(*calls: Callable[[], object], rounds: int = 3) -> list[float]:
    """Each call's best time in seconds. They take turns, so that noise falls on all alike; in its
    turn a quick call is repeated for a tenth of a second."""
    best = [np.inf] * len(calls)
    for _ in range(rounds):
        for index, call in enumerate(calls):
            spent = 0.0
            while spent < 0.1:
                start = time.perf_counter()
                call()
                seconds = time.perf_counter() - start
                best[index], spent = min(best[index], seconds), spent + seconds
    return best


def watch_peak() -> Callable[[], int]:
    """Returns a function that tells by how many bytes this process's memory has risen, at most,
    from now on. Linux only."""

    def peak() -> int:
        return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])

    Path("/proc/self/clear_refs").write_text("5")
    before = peak()
    return lambda: peak() - before


def extra_memory(setup: str, call: str) -> int:
    """The bytes by which `call` raises the peak memory of a fresh process."""
    program = f"""
from common import *
import fhseg
{setup}
rise = watch_peak()
{call}
print(rise())
"""
    return int(subprocess.check_output([sys.executable, "-c", program], cwd=Path(__file__).parent))


def fhseg_command(*arguments: object) -> list[str]:
    return [str(Path(sys.executable).with_name("fhseg")), *map(str, arguments)]


def run_watched(command: Sequence[str]) -> tuple[float, int]:
    """A command's seconds, and the peak of the memory of all its processes together."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(command)
    while process.poll() is None:
        try:
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        except psutil.NoSuchProcess:
            continue
        time.sleep(0.02)
    assert process.returncode == 0
    return time.perf_counter() - start, peak


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def times(ratio: float) -> str:
    return f"{ratio:.1f}x" if ratio < 100 else f"{ratio:.0f}x"
