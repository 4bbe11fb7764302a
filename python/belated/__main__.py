"""The `belated` command."""

import signal
import sys

from belated._native import run_command


def main() -> int:
    """Runs the command line, and returns its exit status."""
    # Python's own handler would only note a Ctrl-C, and act on it once the command had finished.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return run_command(["belated", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
