"""Errors as a person should see them: one line that names the cause."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class UsageError(ValueError):
    """The arguments make no sense, whatever the files hold."""


def describe(error: BaseException, about: Path | None = None) -> str:
    text = str(error) or type(error).__name__
    if isinstance(error, ModuleNotFoundError) and error.name in (
        "dask",
        "distributed",
        "numcodecs",
        "zarr",
    ):
        text = f"this needs {error.name}: install fhseg with its dask extra"
    elif isinstance(error, OSError) and error.strerror:
        is_ours = (
            not error.filename or error.filename == str(about) or ".fhseg-" in str(error.filename)
        )
        text = error.strerror if is_ours else f"{error.filename}: {error.strerror}"
    return " ".join(text.split())


@contextmanager
def naming(path: Path, prefix: str = "") -> Iterator[None]:
    """Puts a file's name before the errors that arise in the block."""
    try:
        yield
    except Exception as error:
        raise ValueError(f"{prefix}{path}: {describe(error, path)}") from error
