"""`python -m roipool_native`: what to run on a board."""

import argparse
import platform
import sys
from pathlib import Path

import numpy as np

from . import __version__, available_backends, backend
from ._core.backends import selected
from ._core.threads import thread_count
from ._tools import bench, check

# Arm's part numbers in /proc/cpuinfo, which on aarch64 has no model name.
_ARM_PARTS = {
    "0xd03": "Cortex-A53",
    "0xd05": "Cortex-A55",
    "0xd07": "Cortex-A57",
    "0xd08": "Cortex-A72",
    "0xd09": "Cortex-A73",
    "0xd0b": "Cortex-A76",
    "0xd0c": "Neoverse-N1",
    "0xd41": "Cortex-A78",
    "0xd42": "Cortex-A78AE",
}


def _cpu() -> str:
    names: dict[str, None] = {}
    cpuinfo = Path("/proc/cpuinfo")
    for line in cpuinfo.read_text().splitlines() if cpuinfo.exists() else ():
        key, _, value = (part.strip() for part in line.partition(":"))
        if key == "model name":
            names[value] = None
        elif key == "CPU part":
            names[_ARM_PARTS.get(value, f"part {value}")] = None
    return f"{' + '.join(names) or 'unnamed'} ({platform.machine()})"


def _info() -> int:
    print(f"roipool_native {__version__}")
    print(f"Python:  {platform.python_version()}, NumPy {np.__version__}")
    print(f"CPU:     {_cpu()}")
    print(f"backend: {backend()} (available: {', '.join(available_backends())})")
    print(f"tier:    {selected.backend.tier}")
    print(f"threads: {thread_count(None)}")
    return 0


def _main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser("python -m roipool_native")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("info", help="print the version, CPU, backend, tier and threads")
    commands.add_parser("check", help="hold every backend and tier against the scalar one")
    commands.add_parser("bench", help="time the standard workloads", add_help=False)
    try:
        backend()
        thread_count(None)
    except ValueError as error:  # a bad ROIPOOL_* variable
        parser.exit(2, f"{parser.prog}: error: {error}\n")
    if argv[:1] == ["bench"]:
        return bench.main(argv[1:])
    return _info() if parser.parse_args(argv).command == "info" else check.main()


if __name__ == "__main__":
    sys.exit(_main(sys.argv[1:]))
