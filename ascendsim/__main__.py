"""`python -m ascendsim` is the `ascendsim` command."""

import sys

from ascendsim.cli import main

if __name__ == "__main__":
    sys.exit(main())
