"""The `nearfold` command."""

import signal
import sys

from . import _native


def main() -> int:
    """Run the command line, and return its exit status."""
    # Python cannot handle Ctrl-C while the command runs, so the command installs its own handler.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.command(["nearfold", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
