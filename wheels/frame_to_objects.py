"""Take a camera frame to objects with the installed package. It needs NumPy alone, and no model."""

from __future__ import annotations

from typing import Any

import numpy as np

import roipool_native as rp

SIDE, ANCHORS = 320, 2100  # YOLOv8's input, and the cells of its three grids
PATCHES = [(100, 60, 400, 300), (700, 200, 1000, 640), (240, 440, 520, 700)]  # red, green, blue


def network(image: Any) -> Any:
    """Stand in for a YOLOv8 export whose three classes are colours, and which finds each twice."""
    output = np.zeros((1, 4 + 3, ANCHORS), np.float32)
    for colour in range(3):
        rows, columns = np.nonzero(image[0, :, :, colour] > 200)
        low, high = np.array([columns.min(), rows.min()]), np.array([columns.max(), rows.max()]) + 1
        for anchor, score in ((500 * colour, 0.9 - 0.1 * colour), (500 * colour + 1, 0.5)):
            output[0, :4, anchor] = [*(low + high) / 2, *(high - low)]
            output[0, 4 + colour, anchor] = score
    return output


def main() -> None:
    """Check that each patch of a BGR frame comes back once, in its place and with its colour."""
    frame = np.zeros((720, 1280, 3), np.uint8)
    for colour, (x1, y1, x2, y2) in enumerate(PATCHES):
        frame[y1:y2, x1:x2, 2 - colour] = 255

    image, placement = rp.letterbox(frame, SIDE, frame_format="BGR", out_format="RGB")
    decoder = rp.Decoder("yolov8", SIDE, score_threshold=0.25, iou_threshold=0.45)
    objects = decoder([network(image)], placement=placement)
    crops = rp.crop(frame, objects.boxes, 8, frame_format="BGR", out_format="RGB")

    assert objects.classes.tolist() == [0, 1, 2], objects
    assert np.allclose(objects.boxes, PATCHES, atol=0.01), objects
    assert np.allclose(crops.mean(axis=(1, 2)), 255 * np.eye(3), atol=1), crops
    print(f"frame to objects: found {len(objects)} of {len(PATCHES)}, on {rp.backend()}")


if __name__ == "__main__":
    main()
