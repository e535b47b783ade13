"""Find every coin in a photo from one example box, by pooling ResNet-18 features."""

import argparse
import time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

import roipool_native as rp

DATA = Path(__file__).parent / "data" / "coins_resnet18.npz"
EXAMPLE = (131, 27, 179, 75)
COINS = 24


def squares(height: int, width: int) -> NDArray[np.float32]:
    """Return coin-sized squares at every eighth pixel."""
    return np.array(
        [
            (x, y, x + side, y + side)
            for side in (40, 48, 56)
            for y in range(0, height - side, 8)
            for x in range(0, width - side, 8)
        ],
        np.float32,
    )


def likeness(pooled: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return the cosine between the first region and each other, about the others' mean."""
    descriptors = pooled.reshape(len(pooled), -1)
    descriptors -= descriptors[1:].mean(axis=0)
    lengths = np.sqrt(np.einsum("ij,ij->i", descriptors, descriptors))
    cosines: NDArray[np.float32] = descriptors[1:] @ descriptors[0] / (lengths[1:] * lengths[0])
    return cosines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", nargs="?", default="coins.png", help="where to save the result")
    path = parser.parse_args().picture

    with np.load(DATA) as data:
        photo, features, stride = data["image"], data["features"].astype(np.float32), data["stride"]
    candidates = squares(*photo.shape)
    boxes = np.vstack([EXAMPLE, candidates])

    pooled = rp.roi_pool(features, boxes, output_size=7, spatial_scale=1 / stride)
    # Time it as a camera loop would run it: into an output that already exists.
    start = time.perf_counter()
    rp.roi_pool(features, boxes, output_size=7, spatial_scale=1 / stride, out=pooled)
    elapsed = time.perf_counter() - start
    coins = candidates[rp.nms(candidates, likeness(pooled), 0.1, score_threshold=0.25)]

    picture = Image.fromarray(photo).convert("RGB")
    draw = ImageDraw.Draw(picture)
    for box in coins:
        draw.rectangle(box.tolist(), outline="springgreen", width=2)
    draw.rectangle(EXAMPLE, outline="orange", width=2)
    picture.save(path)

    print(f"backend: {rp.backend()}")
    print(
        f"pooled {len(boxes):,} regions of {features.shape[1]} channels in {elapsed * 1e3:.1f} ms"
    )
    print(f"found {len(coins)} coins; saved {path}")
    if len(coins) != COINS:
        raise SystemExit(f"the photo has {COINS} coins")


if __name__ == "__main__":
    main()
