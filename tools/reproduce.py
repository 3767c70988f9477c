"""The same as `lgrl reproduce`."""

import sys

from lgrl.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["reproduce", *sys.argv[1:]]))
