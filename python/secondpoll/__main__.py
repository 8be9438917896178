"""The `secondpoll` command."""

import signal
import sys

from . import _core, _runtime


def main() -> None:
    # Python's own handler would wait until the run is over.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    _runtime.prepare(sys.argv)
    sys.exit(_core.main(["secondpoll", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
