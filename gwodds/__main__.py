"""``python -m gwodds``."""

from gwodds.cli import main

raise SystemExit(main())
