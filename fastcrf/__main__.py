"""Run the command line as `python -m fastcrf`."""

from .cli import main

raise SystemExit(main())
