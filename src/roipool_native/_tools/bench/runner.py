"""The command line: choose tables and cases, run them with a progress display, and report."""

from __future__ import annotations

import argparse
import gc
import json
import platform
import sys
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np

import roipool_native as rp

from ..._core.backends import selected
from . import peers
from .harness import Options, Table
from .report import Record, render, summarise

LARGE = ("c4", "fpn_p2", "dense")  # left out of a quick run, unless asked for by name


def make_parser(
    tables: Sequence[Table],
    default_suites: Sequence[str],
    known_peers: Sequence[str],
    default_peers: Sequence[str] = (),
) -> argparse.ArgumentParser:
    """Return the flags that timing and instruction counting share."""
    parser = argparse.ArgumentParser()
    parser.add_argument(
        "--suites",
        nargs="+",
        choices=["all", *dict.fromkeys(table.suite for table in tables)],
        default=default_suites,
        metavar="SUITE",
        help=f"any of %(choices)s (default: {' '.join(default_suites)})",
    )
    parser.add_argument(
        "--workloads", nargs="+", metavar="NAME", help="rows to run, by name or shell pattern"
    )
    parser.add_argument(
        "--peers",
        nargs="+",
        choices=["none", *known_peers],
        default=default_peers,
        metavar="PEER",
        help=f"any of %(choices)s (default: {' '.join(default_peers) or 'all that are installed'}; "
        "onnxruntime needs onnx too)",
    )
    parser.add_argument(
        "--quick",
        action="store_true",
        help=f"fewer rounds, check a sample of the boxes, and leave out {', '.join(LARGE)}",
    )
    parser.add_argument("--json", action="store_true", help="print JSON instead of tables")
    parser.add_argument("--save", type=Path, metavar="FILE", help="also write the JSON to a file")
    return parser


def _machine(options: Options, cpu: str | None) -> Record:
    return {
        "cpu": cpu or _cpu(),
        "backend": rp.backend(),
        "tier": selected.backend.tier,
        "roipool_native": rp.__version__,
        "python": platform.python_version(),
        "numpy": np.__version__,
        **{peer: peers.version(peer) for peer in sorted(options.peers & {*peers.MODULES})},
    }


def _cpu() -> str:
    try:
        lines = Path("/proc/cpuinfo").read_text().splitlines()
    except OSError:
        lines = []
    models = [line.partition(":")[2] for line in lines if line.startswith(("model name", "Model"))]
    return platform.machine() + "".join(models[-1:])


def _with_modules(names: Iterable[str]) -> str:
    modules = {name: peers.MODULES.get(name, (name,)) for name in sorted(names)}
    return ", ".join(
        name if needs == (name,) else f"{name} (import {' and '.join(needs)})"
        for name, needs in modules.items()
    )


def _progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\033[K{text}", end="", file=sys.stderr, flush=True)
    elif text:
        print(text, file=sys.stderr)


def run(
    parser: argparse.ArgumentParser,
    argv: Sequence[str],
    tables: Sequence[Table],
    available: frozenset[str],
    cpu: str | None = None,
) -> int:
    """Run what the flags choose. The status is 1 if an output was wrong, whatever the speeds."""
    flags = parser.parse_args(argv)
    options = Options(frozenset(flags.peers or available) - {"none"}, flags.quick)
    if missing := options.peers - available:
        parser.error(f"--peers: not installed: {_with_modules(missing)}")

    if flags.save and not flags.save.parent.is_dir():
        parser.error(f"--save: no directory {flags.save.parent}")

    def wanted(case: str) -> bool:
        if flags.workloads:
            return any(fnmatchcase(case, pattern) for pattern in flags.workloads)
        return not (flags.quick and case in LARGE)

    suites = dict.fromkeys(table.suite for table in tables)
    chosen = [suite for suite in suites if {"all", suite}.intersection(flags.suites)]
    tables = [table for suite in chosen for table in tables if table.suite == suite]
    names = [case for table in tables for case in table.cases]
    for pattern in flags.workloads or ():
        if not any(fnmatchcase(case, pattern) for case in names):
            parser.error(f"no workload {pattern!r} among {', '.join(dict.fromkeys(names))}")

    machine, records, wrong = _machine(options, cpu), [], []
    if not flags.json:
        print(", ".join(f"{key} {value}" for key, value in machine.items()))
        print("One thread, into a preallocated output, unless stated.")
        print("Lettered columns are explained under each table.")
        if not flags.peers and (absent := peers.MODULES.keys() - available):
            print(f"Peers that some suites would use, if installed: {_with_modules(absent)}.")
        print(flush=True)
    done, total = 0, sum(map(wanted, names))
    for table in tables:
        rows = {}
        for case in filter(wanted, table.cases):
            label = f"{table.suite}.{case}"
            _progress(f"[{'#' * (20 * done // total):20}] {done + 1}/{total} {label}")
            rows[case] = table.meter(table.cases[case](options), options, label)
            wrong += [f"{label}: {k}" for k, v in rows[case].items() if v is None]
            done += 1
            gc.collect()  # peers' sessions hold the workload's arrays in reference cycles
        _progress("")
        if rows:
            records.append(summarise(table, rows))
            if not flags.json:
                print(render(records[-1]), flush=True)

    document = json.dumps({"machine": machine, "quick": flags.quick, "tables": records}, indent=1)
    if flags.json:
        print(document)
    if flags.save:
        flags.save.write_text(document + "\n")
    for name in wrong:
        print(f"wrong output, not measured: {name}", file=sys.stderr)
    return 1 if wrong else 0
