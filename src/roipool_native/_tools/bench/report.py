"""From costs to figures, as plain data and as text."""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .harness import Costs, Figure, Table

Record = dict[str, Any]  # what goes into the JSON
_SHOWN = {"s": ("ms", 1e3), "instructions": ("millions of instructions", 1e-6), "MB": ("MB", 1)}


def _evaluate(figure: Figure, table: Table, rows: Mapping[str, Costs]) -> Record | None:
    values = {}
    for case in figure.cases or table.cases:
        costs = {name: cost for name, cost in rows.get(case, {}).items() if cost is not None}
        over = [costs[name] for name in figure.over if name in costs]
        under = costs.get(figure.under) if figure.under else 1
        if over and under:
            values[case] = min(over) / under
    if not values:
        return None
    ratios = list(values.values())
    mean = statistics.geometric_mean(ratios) if all(ratios) else 0.0
    return {"label": figure.label, "values": values, "mean": mean}


def summarise(table: Table, rows: Mapping[str, Costs]) -> Record:
    """Return a table's costs, and each figure that they suffice for."""
    figures = [_evaluate(figure, table, rows) for figure in table.figures]
    described = {"suite": table.suite, "title": table.title, "unit": table.unit}
    return {**described, "costs": rows, "figures": [figure for figure in figures if figure]}


def number(value: float) -> str:
    """Format to three significant digits, without an exponent."""
    return f"{value:,.{max(0, 2 - math.floor(math.log10(value or 1)))}f}"


def columns(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """Align cells: the first column to the left and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    for first, *others in rows:
        cells = map(str.rjust, others, widths[1:])
        yield "  ".join(["", first.ljust(widths[0]), *cells]).rstrip()


def render(record: Record) -> str:
    """Return a summarised table as text: costs, then a lettered column for each figure."""
    unit, factor = _SHOWN[record["unit"]]
    names = list(dict.fromkeys(name for costs in record["costs"].values() for name in costs))
    figures = {f"[{chr(ord('a') + k)}]": figure for k, figure in enumerate(record["figures"])}
    rows = [["", *names, *figures]]
    for case, costs in record["costs"].items():
        cells = {k: "WRONG" if v is None else number(v * factor) for k, v in costs.items()}
        cells |= {k: number(f["values"][case]) for k, f in figures.items() if case in f["values"]}
        rows.append([case, *(cells.get(heading, "") for heading in rows[0][1:])])
    lines = [f"{record['title']} ({unit})", *columns(rows)]
    for letter, figure in figures.items():
        summary, values = number(figure["mean"]), figure["values"].values()
        if len(values) > 1:
            span = f"from {number(min(values))} to {number(max(values))}"
            summary = f"geometric mean {summary}, {span}"
        lines.append(f"  {letter} {figure['label']}: {summary}")
    return "\n".join(lines) + "\n"
