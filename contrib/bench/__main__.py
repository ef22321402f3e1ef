"""Makes `python contrib/bench` work."""

import sys
from pathlib import Path

# Running a folder puts the folder itself on the path, but the package is found from its parent.
if not __package__:
    sys.path[0] = str(Path(__file__).resolve().parent.parent)

from bench.cli import main

sys.exit(main(sys.argv[1:]))
