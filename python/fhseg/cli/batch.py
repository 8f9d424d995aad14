"""Works through many files on all cores, within a budget of memory."""

import math
import os
import queue
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext

from .._files.errors import describe
from .report import complain, counted, say

_GIGABYTE = 10**9


class Machine:
    """Shares out memory and cores. Small files take a core each, and large ones take turns."""

    def __init__(self, cores: int, files: int, budget: int, hire: Callable[[], None]) -> None:
        """One worker is there to begin with, and `hire` starts another."""
        # A file to a core keeps all busy during decoding and encoding too.
        self._cores, self._most_workers = cores, min(cores, files)
        self._workers, self._hire = 1, hire
        self._budget = self._free = budget
        self._change = threading.Condition()
        # Without a line to wait in, small files would overtake a large one for ever.
        self._line = threading.Lock()

    @contextmanager
    def share(self, memory: int) -> Iterator[int]:
        """Waits until so many bytes are free, and gives the number of threads to use."""
        # A file that is larger than the budget has the machine to itself.
        need = max(1, min(memory, self._budget))
        side_by_side = min(self._most_workers, self._budget // need)
        with self._line, self._change:
            # The allocator keeps freed memory for each thread, so none is started only to wait.
            while self._workers < side_by_side:
                self._workers += 1
                self._hire()
            self._change.wait_for(lambda: self._free >= need)
            self._free -= need
        try:
            yield math.ceil(self._cores / side_by_side)
        finally:
            with self._change:
                self._free += need
                self._change.notify_all()


def run_batch[Item, Outcome](
    items: Sequence[Item],
    work: Callable[[Item, Machine], Outcome],
    threads: int | None,
    gigabytes: float,
    on_success: Callable[[Outcome], None] | None = None,
    quiet: bool = False,
) -> list[Outcome]:
    """The outcomes of the items that succeed, in order. The others' errors are printed."""
    waiting, taking = enumerate(items), threading.Lock()
    finished: queue.SimpleQueue[tuple[int, Outcome | Exception]] = queue.SimpleQueue()

    def serve() -> None:
        while True:
            with taking:
                task = next(waiting, None)
            if task is None:
                return
            try:
                finished.put((task[0], work(task[1], machine)))
            except Exception as error:
                # The traceback would keep the file's pixels alive.
                finished.put((task[0], ValueError(describe(error))))

    def hire() -> None:
        # Nothing waits for a worker after an interrupt, since it works in drafts.
        threading.Thread(target=serve, daemon=True).start()

    cores = threads or os.process_cpu_count() or 1
    machine = Machine(cores, len(items), math.ceil(gigabytes * _GIGABYTE), hire)
    outcomes: dict[int, Outcome] = {}
    try:
        with _progress(0 if quiet else len(items)) as step:
            if len(items) == 1:
                # On the main thread, Ctrl-C reaches into the kernels.
                serve()
            else:
                hire()
            for _ in items:
                index, outcome = finished.get()
                with step():
                    if isinstance(outcome, Exception):
                        complain(str(outcome))
                    else:
                        outcomes[index] = outcome
                        if on_success is not None:
                            on_success(outcome)
    finally:
        with taking:
            waiting = enumerate(())
    return [outcomes[index] for index in sorted(outcomes)]


@contextmanager
def _progress(total: int) -> Iterator[Callable[[], AbstractContextManager[None]]]:
    """Gives a context that counts one file, and in which lines may be printed."""
    if total < 2 or not sys.stderr.isatty():
        yield nullcontext
        return
    from tqdm import tqdm

    @contextmanager
    def step() -> Iterator[None]:
        with bar.external_write_mode():
            yield
        bar.update()

    with tqdm(total=total, unit="file") as bar:
        yield step


def run_and_report[Item](
    items: Sequence[Item],
    work: Callable[[Item, Machine], str],
    threads: int | None,
    gigabytes: float,
    quiet: bool,
    skipped: int,
) -> int:
    """Prints the line that each item gives, and a summary. Returns the number of failures."""
    start = time.perf_counter()
    done = len(run_batch(items, work, threads, gigabytes, None if quiet else say, quiet))
    failures = len(items) - done
    if not quiet and (len(items) > 1 or skipped):
        skips = f", {skipped:,} skipped" if skipped else ""
        say(f"{counted(done, 'file')} done in {time.perf_counter() - start:.1f} s{skips}")
    if failures and len(items) > 1:
        complain(f"{failures} of {len(items)} files failed")
    return failures
