"""The `fastcrf` command."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Sequence

from .arguments import parse_arguments
from .outputs import without_controls


def main(argv: Sequence[str] | None = None) -> int:
    options = parse_arguments(argv)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _complain("warning", message)
            options.run(options)
        sys.stdout.flush()
    except BrokenPipeError:  # as in `fastcrf tag | head`; Python would complain again at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    except OSError as error:
        _complain("error", f"{error.filename}: {error.strerror}" if error.filename else error)
        return 1
    except (ValueError, TypeError, MemoryError) as error:
        _complain("error", str(error) or "out of memory")
        return 1
    return 0


def _complain(kind: str, message: object) -> None:
    print(f"fastcrf: {kind}:", without_controls(str(message).replace("\n", " ")), file=sys.stderr)
