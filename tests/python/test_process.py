"""Threads, forks, signals, memory limits and imports."""

import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import fhseg

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs fork, signals and rlimits")


def run(program):
    program = "import numpy as np, fhseg\n" + textwrap.dedent(program)
    command = [sys.executable, "-W", "error", "-c", program]
    return subprocess.run(
        command, capture_output=True, text=True, timeout=120, check=True
    ).stdout.strip()


def test_calls_from_several_threads_agree(photo):
    large = np.tile(photo, (3, 3, 1))
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(fhseg.segment, [large] * 12))
    assert all(np.array_equal(labels, results[0]) for labels in results)


@linux_only
def test_a_child_forked_after_a_call_works():
    assert run("""
        import os
        picture = np.random.default_rng(0).random((400, 400, 3))
        for _ in range(10):
            expected = fhseg.segment(picture, threads=2)
            if (child := os.fork()) == 0:
                os._exit(int(not np.array_equal(fhseg.segment(picture, threads=2), expected)))
            print(os.waitpid(child, 0)[1], end="")
    """) == "0" * 10  # fmt: skip


@linux_only
@pytest.mark.parametrize(
    "call",
    [
        "fhseg.segment(np.broadcast_to(0.5, (9000, 9000, 4000)), data_range=1, channel_axis=-1)",
        "fhseg.segment_points(random.random((300_000, 100)), 1)",
        "fhseg.mean_shift(random.random((2000, 2000)), 500, threads=1)",
    ],
)
def test_ctrl_c_ends_a_call_that_would_take_hours(call):
    assert run(f"""
        import signal
        random = np.random.default_rng(0)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 1)
        try:
            {call}
        except KeyboardInterrupt:
            print(fhseg.segment(np.zeros((400, 400))).max())
    """) == "1"  # fmt: skip


@linux_only
def test_running_out_of_memory_is_an_exception():
    assert run("""
        import resource
        picture = np.random.default_rng(0).integers(0, 256, (4000, 4000, 3), np.uint8)
        fhseg.segment(picture[:500, :500], threads=2)
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        for spare in (10, 80, 150):
            resource.setrlimit(resource.RLIMIT_AS, (used + spare * 2**20, -1))
            try:
                fhseg.segment(picture, threads=2)
            except MemoryError:
                print("refused", end=" ")
    """) == "refused refused refused"  # fmt: skip


def test_importing_loads_nothing_heavy():
    heavy = "{'scipy', 'dask', 'OpenImageIO', 'tifffile', 'tqdm'}"
    assert run(f"import sys, fhseg.cli; print({heavy} & set(sys.modules))") == "set()"
