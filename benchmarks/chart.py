"""Draw the manual's chart, as SVG, from the JSON that `make bench-arm` and `make bench` save."""

from __future__ import annotations

import argparse
import json
from html import escape
from pathlib import Path
from typing import Any

SUITES = {
    "roi_pool": "roi_pool, float32",
    "roi_align": "roi_align, float32",
    "roi_pool_int8": "roi_pool, int8",
    "roi_align_int8": "roi_align, int8",
}
PEERS = {
    "mnn": "MNN",
    "onnxruntime": "onnxruntime",
    "openvino": "OpenVINO",
    "torchvision": "torchvision",
}
WORKLOADS = 6
PANEL, LABELS, BARS, HEADING, ROW = 235, 64, 115, 84, 22
BAND = HEADING + WORKLOADS * ROW + 12


def _text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def _ratios(table: dict[str, Any]) -> dict[str, Any]:
    for figure in table["figures"]:
        if "strongest peer" in figure["label"] and len(figure["values"]) == WORKLOADS:
            return dict(figure)
    raise SystemExit(f"the chart needs every workload of {table['suite']}, run with peers")


def _strongest(costs: dict[str, float | None]) -> str:
    peers = {name: cost for name, cost in costs.items() if cost and name.split()[0] in PEERS}
    return PEERS[min(peers, key=peers.__getitem__).split()[0]]


def _panel(table: dict[str, Any], left: int, top: int, unit: float) -> list[str]:
    figure, axis = _ratios(table), left + LABELS
    title = f"{SUITES[table['suite']]}: {figure['mean']:.1f}x"
    parts = [_text(left + 16, top - 10, title, 'font-weight="bold"')]
    for row, (workload, ratio) in enumerate(figure["values"].items()):
        y = top + row * ROW
        parts += [
            _text(axis - 6, y + 13, workload, 'text-anchor="end"'),
            f'<rect x="{axis}" y="{y}" width="{ratio * unit:.1f}" height="16" fill="#2171b5"/>',
            f'<rect x="{axis}" y="{y}" width="{unit:.1f}" height="16" fill="#f28e2b"/>',
            _text(axis + max(ratio, 1) * unit + 5, y + 13, f"{ratio:.1f}x"),
        ]
    return parts


def _band(results: dict[str, Any], top: int) -> list[str]:
    by_suite = {table["suite"]: table for table in results["tables"]}
    if missing := SUITES.keys() - by_suite.keys():
        raise SystemExit(f"the chart needs a run of {', '.join(sorted(missing))}")
    tables = [by_suite[suite] for suite in SUITES]
    unit = BARS / max(ratio for table in tables for ratio in _ratios(table)["values"].values())
    peers = sorted({_strongest(costs) for table in tables for costs in table["costs"].values()})
    gain = "faster" if tables[0]["unit"] == "s" else "fewer NEON instructions"
    title = f"Times {gain} than the strongest peer ({' or '.join(peers)}; orange is 1x)"
    method = f"{results['machine']['cpu']}, one thread. For int8, the peers use floats."
    return [
        _text(16, top + 26, title, 'font-size="16"'),
        _text(16, top + 46, method, 'fill="#666"'),
        *(
            part
            for column, table in enumerate(tables)
            for part in _panel(table, column * PANEL, top + HEADING, unit)
        ),
    ]


def draw(runs: list[dict[str, Any]]) -> str:
    """Return a band for each run, with a bar for each workload and its panel's geometric mean."""
    width, height = PANEL * len(SUITES), BAND * len(runs)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}"'
        ' font-family="sans-serif" font-size="13" fill="#222">',
        '<rect width="100%" height="100%" fill="white"/>',
        *(part for k, results in enumerate(runs) for part in _band(results, k * BAND)),
        "</svg>\n",
    ]
    return "\n".join(parts)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="+")
    parser.add_argument("svg", type=Path)
    flags = parser.parse_args()
    flags.svg.write_text(draw([json.loads(path.read_text()) for path in flags.results]))
