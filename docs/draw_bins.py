"""Draw images/bins.svg: the bins that each mode of roi_pool makes of one box."""

from pathlib import Path

import numpy as np

import roipool_native as rp

HEIGHT, WIDTH, CELL = 9, 12, 26
BOX, BINS = (2, 1, 9, 7), 3
COLOURS = ("#0072b2", "#d55e00", "#009e73")


def panel(mode: str, left: int) -> list[str]:
    """Return the shapes for one mode. Pooling coordinates gives each bin's first and last cell."""
    rows, columns = np.indices((HEIGHT, WIDTH), np.float32)
    pooled = rp.roi_pool(np.stack([-columns, -rows, columns, rows])[None], [BOX], BINS, mode=mode)
    shapes = [
        f'<g transform="translate({left} 34)"><text y="-12">mode="{mode}"</text>',
        f'<rect width="{WIDTH * CELL}" height="{HEIGHT * CELL}" fill="url(#grid)" stroke="#bbb"/>',
    ]
    for i, j in np.ndindex(BINS, BINS):
        x1, y1, x2, y2 = np.abs(pooled[0, :, i, j]).astype(int) * CELL
        colour, inset = COLOURS[(i + j) % BINS], 2 + (i + j) % BINS
        shapes.append(
            f'<rect x="{x1 + inset}" y="{y1 + inset}" width="{x2 + CELL - x1 - 2 * inset}" '
            f'height="{y2 + CELL - y1 - 2 * inset}" fill="{colour}" fill-opacity=".22" '
            f'stroke="{colour}"/>'
        )
    for x, y in BOX[:2], BOX[2:]:
        shapes.append(f'<circle cx="{(x + 0.5) * CELL}" cy="{(y + 0.5) * CELL}" r="5"/>')
    return [*shapes, "</g>"]


def main() -> None:
    side = WIDTH * CELL
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{2 * side + 60}" '
        f'height="{HEIGHT * CELL + 50}" font-family="monospace" font-size="15">',
        f'<pattern id="grid" width="{CELL}" height="{CELL}" patternUnits="userSpaceOnUse">',
        f'<rect width="{CELL}" height="{CELL}" fill="none" stroke="#bbb"/></pattern>',
        '<rect width="100%" height="100%" fill="white"/>',
        *panel("caffe", 15),
        *panel("acl", side + 45),
        "</svg>",
    ]
    (Path(__file__).parent / "images" / "bins.svg").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
