"""The `fastcrf` command."""

import os
import re
import shlex
import sys
import warnings
from collections.abc import Sequence

from .arguments import parse_arguments
from .outputs import without_controls

# The library's errors put Python's names in backticks. These have another name on the command line.
_PYTHON_NAME = re.compile(r"`([a-z_.]+(?:=[^`]+)?)`")
_OPTIONS = {
    "constraints": "--no-constraints",
    "n_jobs": "--jobs",
    "os.remove": "--restart",
    "partial_fit": "--update",
    "read_conll": "--format columns",
    "read_features": "--format features",
    "read_spans": "--format spans",
    "read_table": "--format table",
    "skip_bad_rows": "--skip-bad-rows",
    "tag_text": "--text",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status. An expected error is printed as one line."""
    options = parse_arguments(argv)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _complain("warning", message)
            options.run(options)
        sys.stdout.flush()
    except BrokenPipeError:  # The reader has gone, as in `fastcrf tag | head`.
        # Without this redirection, Python would complain when it flushes the output at exit.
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
    text = _PYTHON_NAME.sub(_as_option, str(message).replace("\n", " "))
    print(f"fastcrf: {kind}:", without_controls(text), file=sys.stderr)


def _as_option(match: re.Match[str]) -> str:
    """Turn `min_freq` into --min-freq, and `key='spans'` into --key spans."""
    name, _, value = match[1].partition("=")
    option = _OPTIONS.get(name, f"--{name.replace('_', '-')}")
    if name in _OPTIONS or not value:
        return option
    is_text = value.startswith("'")
    return f"{option} {shlex.quote(value[1:-1]) if is_text else value.strip('[]')}"
