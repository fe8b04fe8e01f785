"""The `aogrid` command."""

import signal
import sys
import sysconfig
from pathlib import Path

from aogrid._native import run_command


def main() -> None:
    # Python's handler only sets a flag, which nothing would look at from here on.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    script = Path(sys.argv[0])
    if script.suffix == ".py":
        script = Path(sysconfig.get_path("scripts")) / "aogrid"
    run_command(["aogrid", *sys.argv[1:]], script.absolute())


if __name__ == "__main__":
    main()
