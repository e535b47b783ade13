"""Draw the chart of docs/performance.md, as SVG, from the JSON that `make bench` saves."""

import argparse
import json
from html import escape
from pathlib import Path
from typing import Any

OPERATORS = ("roi_pool", "roi_align")
PEERS = {"onnxruntime": "onnxruntime", "openvino": "OpenVINO", "torchvision": "torchvision"}
PANEL, LABELS, BARS, TOP, ROW = 440, 80, 200, 84, 28


def _text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def _panel(table: dict[str, Any], left: int) -> list[str]:
    figure = table["figures"][0]
    unit, axis = BARS / max(1, *figure["values"].values()), left + LABELS
    title = f"{table['suite']}: geometric mean {figure['mean']:.1f}x"
    parts = [_text(axis, TOP - 12, title, 'font-weight="bold"')]
    for row, (workload, ratio) in enumerate(figure["values"].items()):
        costs, y = table["costs"][workload], TOP + row * ROW
        peer = min(filter(costs.get, PEERS), key=costs.get)
        parts += [
            _text(axis - 8, y + 15, workload, 'text-anchor="end"'),
            f'<rect x="{axis}" y="{y}" width="{ratio * unit:.1f}" height="20" fill="#2171b5"/>',
            f'<rect x="{axis}" y="{y}" width="{unit:.1f}" height="20" fill="#f28e2b"/>',
            _text(axis + max(ratio, 1) * unit + 6, y + 15, f"{ratio:.1f}x {PEERS[peer]}"),
        ]
    return parts


def draw(results: dict[str, Any]) -> str:
    """Return a bar for each standard workload: how many times faster than its fastest peer."""
    tables = [table for table in results["tables"] if table["suite"] in OPERATORS]
    if not tables or not PEERS.keys() & results["machine"].keys():
        raise SystemExit(f"the chart needs a run of {' or '.join(OPERATORS)} with peers")
    width, height = PANEL * len(OPERATORS), TOP + ROW * max(len(t["costs"]) for t in tables) + 8
    machine = results["machine"]
    method = f"Measured times on {machine['cpu']}, {machine['backend']} backend"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}"'
        ' font-family="sans-serif" font-size="13" fill="#222">',
        '<rect width="100%" height="100%" fill="white"/>',
        _text(16, 24, "Times faster than the fastest peer (orange is 1x)", 'font-size="16"'),
        _text(16, 44, f"{method}; one thread, float32 NCHW", 'fill="#666"'),
        *(part for k, table in enumerate(tables) for part in _panel(table, k * PANEL)),
        "</svg>\n",
    ]
    return "\n".join(parts)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("svg", type=Path)
    flags = parser.parse_args()
    flags.svg.write_text(draw(json.loads(flags.results.read_text())))
