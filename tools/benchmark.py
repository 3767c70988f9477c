"""The same as `lgrl benchmark`."""

import sys

from lgrl.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["benchmark", *sys.argv[1:]]))
