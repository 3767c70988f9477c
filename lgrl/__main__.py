"""`python -m lgrl` is the `lgrl` command."""

import sys

from lgrl.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
