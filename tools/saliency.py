"""The same as `lgrl saliency`."""

import sys

from lgrl.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["saliency", *sys.argv[1:]]))
