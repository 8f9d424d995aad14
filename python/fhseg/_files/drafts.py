"""Makes results appear whole or not at all.

A *draft* is a hidden folder beside an output, in which the output is written before it is moved to
its name. Its writer holds a lock on it, so a draft that can be locked was left by a killed process.
"""

import os
import shutil
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple

from .errors import writing_to

_LOCK = "lock"
_RESULT = "result"
# GDAL would apply these to the new file, though they describe the one that it replaces.
_SIDECARS = (".aux.xml", ".msk", ".ovr")


class Output(NamedTuple):
    path: Path
    # Stands for the format, also where the path has no suffix.
    suffix: str


class Drafts:
    """The drafts of one command. Leaving it removes them, also those that threads still write."""

    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._open: set[Path] = set()
        self._swept: set[Path] = set()
        self._is_over = False

    def __enter__(self) -> Drafts:
        return self

    def __exit__(self, *_: object) -> None:
        with self._guard:
            self._is_over = True
            for draft in self._open:
                _remove(draft)

    @contextmanager
    def of(self, outputs: Sequence[Output]) -> Iterator[list[Path]]:
        """Paths to write to, each in a draft. They replace the outputs if the block ends well."""
        with ExitStack() as stack:
            drafts = [stack.enter_context(self._draft(output.path)) for output in outputs]
            results = [d / f"{_RESULT}{o.suffix}" for d, o in zip(drafts, outputs, strict=True)]
            yield results
            with self._guard:
                for result, output in zip(results, outputs, strict=True):
                    with writing_to(output.path):
                        _publish(result, output.path)

    @contextmanager
    def _draft(self, output: Path) -> Iterator[Path]:
        folder = output.absolute().parent
        draft = folder / f".fhseg-{os.urandom(16).hex()}.part"
        try:
            with self._guard, writing_to(output):
                if self._is_over:
                    raise InterruptedError
                self._open.add(draft)
                if folder not in self._swept:
                    folder.mkdir(parents=True, exist_ok=True)
                    self._swept.add(folder)
                    remove_dead_drafts(folder)
                lock = _create_locked(draft)
            with lock:
                yield draft
        finally:
            with self._guard:
                _remove(draft)
                self._open.discard(draft)


def _create_locked(draft: Path) -> IO[bytes]:
    # Another process may take the draft for dead in the moment before it is locked.
    while True:
        draft.mkdir(exist_ok=True)
        with suppress(FileNotFoundError):
            lock = (draft / _LOCK).open("ab")
            # Where the file system has no locks, nobody else can lock the draft either.
            with suppress(OSError):
                _acquire(lock, wait=True)
            if (draft / _LOCK).exists():
                return lock
            lock.close()


def remove_dead_drafts(folder: Path) -> None:
    for draft in folder.glob(".fhseg-*.part"):
        with suppress(OSError), ExitStack() as held:
            if draft.is_dir() and not draft.is_symlink():
                _acquire(held.enter_context((draft / _LOCK).open("ab")), wait=False)
            if sys.platform == "win32":
                # Windows does not remove an open file.
                held.close()
            _remove(draft)


def _acquire(lock: IO[bytes], wait: bool) -> None:
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(lock.fileno(), msvcrt.LK_LOCK if wait else msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(lock, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))


def _publish(result: Path, output: Path) -> None:
    if result.is_dir() and output.exists():
        # A folder cannot replace another in one step. The old one goes with the draft.
        output.replace(result.with_name("old"))
    if result.suffix in (".tif", ".tiff"):
        for ending in _SIDECARS:
            new, old = Path(f"{result}{ending}"), Path(f"{output}{ending}")
            if new.exists():
                new.replace(old)
            elif os.path.lexists(old) and output.exists():
                old.unlink()
    result.replace(output)


def _remove(draft: Path) -> None:
    if draft.is_symlink() or not draft.is_dir():
        with suppress(OSError):
            draft.unlink()
        return
    shutil.rmtree(draft, ignore_errors=True)
    # A thread that was abandoned may have added a file meanwhile.
    shutil.rmtree(draft, ignore_errors=True)
