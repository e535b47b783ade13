"""Find every coin in a photo from one example box, by pooling ResNet-18 features."""

from __future__ import annotations

import argparse
import itertools
import time
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageDraw

import roipool_native as rp

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Floats = NDArray[np.float32]

DATA = Path(__file__).parent / "data" / "coins_resnet18.npz"
EXAMPLE = (131, 27, 179, 75)
SIDES = (36, 40, 44, 48, 52, 56, 60, 64)
SHIFTS = range(-12, 13, 2)
COINS = 24


def squares(xs: Iterable[int], ys: Iterable[int], sides: Iterable[int]) -> Floats:
    """Return the square of each side about each centre."""
    x, y, side = np.array(list(itertools.product(xs, ys, sides)), np.float32).T
    return np.stack([x - side / 2, y - side / 2, x + side / 2, y + side / 2], axis=1)


def likeness(pooled: Floats, example: Floats, typical: Floats) -> Floats:
    """Return the cosine between each region and the example, about a typical region."""
    regions, wanted = (pooled - typical).reshape(len(pooled), -1), (example - typical).ravel()
    lengths = np.sqrt(np.einsum("ij,ij->i", regions, regions))
    cosines: Floats = regions @ wanted / (lengths * np.linalg.norm(wanted))
    return cosines


def find(features: Floats, scale: float, grid: Floats) -> Floats:
    """Return the squares of the grid that look like the example. Max pooling forgives a shift."""
    pooled, example = (rp.roi_pool(features, boxes, 7, scale) for boxes in (grid, [EXAMPLE]))
    scores = likeness(pooled, example, pooled.mean(axis=0))
    return grid[rp.nms(grid, scores, 0.1, score_threshold=0.25)]


def fit(features: Floats, scale: float, grid: Floats, found: Floats) -> list[Floats]:
    """Try each size around each box. RoIAlign sees a shift of less than a cell."""

    def describe(boxes: Floats) -> Floats:
        return rp.roi_align(features, boxes, 5, scale, sampling_ratio=2, aligned=True)

    example, typical = describe(np.array([EXAMPLE], np.float32)), describe(grid).mean(axis=0)
    around_origin, fitted = squares(SHIFTS, SHIFTS, SIDES), []
    for box in found:
        tries = around_origin + np.tile((box[:2] + box[2:]) / 2, 2)
        fitted.append(tries[likeness(describe(tries), example, typical).argmax()])
    return fitted


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", nargs="?", default="coins.png", help="where to save the result")
    path = parser.parse_args().picture

    with np.load(DATA) as data:
        photo, features = data["image"], data["features"].astype(np.float32)
        scale = 1 / float(data["stride"])
    height, width = photo.shape
    grid = squares(range(24, width - 24, 8), range(24, height - 24, 8), [48])

    start = time.perf_counter()
    coins = fit(features, scale, grid, find(features, scale, grid))
    elapsed = time.perf_counter() - start

    picture = Image.fromarray(photo).convert("RGB")
    draw = ImageDraw.Draw(picture)
    for box in coins:
        draw.rectangle(box.tolist(), outline="springgreen", width=2)
    draw.rectangle(EXAMPLE, outline="orange", width=2)
    picture.save(path)

    regions = len(grid) + len(coins) * len(SHIFTS) ** 2 * len(SIDES)
    sides = [box[2] - box[0] for box in coins]
    print(f"backend: {rp.backend()}")
    print(f"compared {regions:,} regions of {features.shape[1]} channels in {elapsed * 1e3:.0f} ms")
    print(f"found {len(coins)} coins, {min(sides):.0f} to {max(sides):.0f} px wide; saved {path}")
    if len(coins) != COINS:
        raise SystemExit(f"the photo has {COINS} coins")


if __name__ == "__main__":
    main()
