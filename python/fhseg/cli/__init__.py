"""The ``fhseg`` command."""

import importlib
import logging
import os
import signal
import sys
from collections.abc import Sequence

from .parser import build_parser
from .report import UsageError, describe

_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command. The status is 1 if a file failed, and 2 if the arguments make no sense."""
    parser = build_parser()
    args = parser.parse_args(argv)
    # The eigenproblems are small, and SciPy's idle threads would spin on the cores that we use.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # What it would log about a damaged file ends in an error of ours anyway.
    logging.getLogger("tifffile").setLevel(logging.CRITICAL)
    # Being terminated then clears away unfinished files, as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return int(importlib.import_module(f".{args.command}", __name__).run(args))
    except KeyboardInterrupt:
        print("fhseg: interrupted", file=sys.stderr)
        return _INTERRUPTED
    except Exception as error:
        # Decoders and schedulers raise their own kinds, and none should end in a traceback.
        print(f"fhseg: {describe(error)}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
