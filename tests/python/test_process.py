"""Threads, forks, signals, memory limits and imports."""

import inspect
import json
import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import every_function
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
            resource.setrlimit(resource.RLIMIT_AS, (used + spare * 2**20, resource.RLIM_INFINITY))
            try:
                fhseg.segment(picture, threads=2)
            except MemoryError:
                print("refused", end=" ")
    """) == "refused refused refused"  # fmt: skip


def try_every_function(trial, side):
    environment = {**os.environ, "MALLOC_ARENA_MAX": "1", "MALLOC_MMAP_THRESHOLD_": str(2**17)}
    command = [sys.executable, every_function.__file__, trial, str(side)]
    lines = subprocess.check_output(command, env=environment, timeout=900).splitlines()
    reports = {report["name"]: report for report in map(json.loads, lines)}
    functions = {name for name in fhseg.__all__ if inspect.isfunction(getattr(fhseg, name))}
    assert functions <= set(reports)
    return reports


@linux_only
def test_every_function_is_right_or_refuses_under_a_memory_cap():
    outcomes = {name: set(r["outcomes"]) for name, r in try_every_function("caps", 400).items()}
    assert outcomes == dict.fromkeys(outcomes, frozenset(["MemoryError", "right"]))


@linux_only
def test_every_function_survives_ctrl_c_at_any_moment():
    assert [n for n, r in try_every_function("interrupts", 400).items() if not r["intact"]] == []


@linux_only
@pytest.mark.parametrize("threads", [1, 2])
def test_scratch_memory_goes_back_after_a_call(threads):
    kept = run(f"""
        import psutil, time
        volume = np.random.default_rng(0).integers(0, 256, (160, 160, 160), np.uint8)
        before = psutil.Process().memory_info().rss
        fhseg.segment(volume, channel_axis=None, threads={threads})
        # An idle thread may still be giving it back.
        for _ in range(500):
            if (kept := (psutil.Process().memory_info().rss - before) / 2**20) < 100:
                break
            time.sleep(0.02)
        print(kept)
    """)
    assert float(kept) < 100


@linux_only
def test_nearest_neighbours_in_a_flat_picture_take_little_memory():
    per_pixel = run("""
        from pathlib import Path
        def peak():
            status = Path("/proc/self/status").read_text()
            return 1024 * int(status.split("VmHWM:")[1].split()[0])
        colors = np.random.default_rng(0).integers(0, 256, (10, 14, 3), np.uint8)
        picture = colors.repeat(100, axis=0).repeat(100, axis=1)
        before = peak()
        fhseg.segment_knn(picture, threads=2)
        print((peak() - before) / (1000 * 1400))
    """)
    assert 50 < float(per_pixel) < 130


def test_exiting_while_a_daemon_thread_calls_a_tau_is_clean():
    for pause in np.linspace(0.02, 0.1, 8):
        assert run(f"""
            import threading, time
            picture = np.random.default_rng(0).random((500, 500))
            def work():
                while True:
                    fhseg.segment(picture, tau=lambda size: time.sleep(0.002) or 1 / size)
            threading.Thread(target=work, daemon=True).start()
            time.sleep({pause})
            print("done")
        """) == "done"  # fmt: skip


def test_importing_loads_nothing_heavy():
    heavy = "{'scipy', 'dask', 'OpenImageIO', 'tifffile', 'tqdm'}"
    assert run(f"import sys, fhseg.cli; print({heavy} & set(sys.modules))") == "set()"
