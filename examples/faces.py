"""Find faces with MediaPipe's BlazeFace, cut each out as it is and upright, and save a picture.

`make faces` fetches the model and runs this.
"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image, ImageDraw, ImageOps

import roipool_native as rp

if TYPE_CHECKING:
    from numpy.typing import NDArray

INPUT_SIDE = 128
CROP_SIDE = 112
# Where an upright crop has BlazeFace's first four keypoints: the eyes, the nose and the mouth.
TEMPLATE = [[38, 46], [74, 46], [56, 66], [56, 85]]


def run_blazeface(model: Path, image: NDArray[np.float32]) -> list[NDArray[np.float32]]:
    """Return the regressors, (1, 896, 16), and the logits, (1, 896, 1)."""
    # Keeps OpenVINO from loading its model converter, which would report the import to Intel.
    blocked: dict[str, Any] = {"openvino.tools.ovc": None, "openvino_telemetry": None}
    sys.modules.update(blocked)
    import openvino

    network = openvino.Core().compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    return sorted(network(image).values(), key=np.size, reverse=True)


def find_faces(
    regressors: NDArray[np.float32], logits: NDArray[np.float32]
) -> tuple[rp.Detections, NDArray[np.float32]]:
    """Return the faces and their (n, 6, 2) keypoints, in the pixels of the network's input."""
    priors = np.concatenate(
        [
            rp.prior_box(cells, INPUT_SIDE, min_sizes=[INPUT_SIDE] * per_cell)[0]
            for cells, per_cell in ((16, 2), (8, 6))
        ]
    )
    faces = rp.detect(
        regressors,
        logits,
        priors,
        score_threshold=0.5,
        iou_threshold=0.3,
        activation="sigmoid",
        size_coding="linear",
        variances=1 / INPUT_SIDE,
        merge="weighted",
        image_size=INPUT_SIDE,
    )
    centres = INPUT_SIDE * priors[faces.anchors].reshape(-1, 2, 2).mean(axis=1, keepdims=True)
    return faces, centres + regressors[0, faces.anchors, 4:].reshape(-1, 6, 2)


def draw(photo: Image.Image, boxes: NDArray[np.float32], *rows: NDArray[np.uint8]) -> Image.Image:
    """Return the photo with its boxes, and rows of crops below it."""
    width = max(photo.width, CROP_SIDE * len(boxes))
    picture = Image.new("RGB", (width, photo.height + CROP_SIDE * len(rows)), "white")
    picture.paste(photo)
    for box in boxes:
        ImageDraw.Draw(picture).rectangle(box.tolist(), outline="springgreen", width=3)
    for row, crops in enumerate(rows):
        for column, crop in enumerate(crops):
            corner = (column * CROP_SIDE, photo.height + row * CROP_SIDE)
            picture.paste(Image.fromarray(crop), corner)
    return picture


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", nargs="?", default=Path(__file__).parent / "data/astronaut.jpg")
    parser.add_argument("--model", type=Path, required=True, help="face_detection_short_range")
    parser.add_argument("--output", default="faces.png")
    options = parser.parse_args()
    try:
        photo = ImageOps.exif_transpose(Image.open(options.photo)).convert("RGB")
    except OSError as error:
        parser.error(f"cannot read the photo: {error}")

    frame = np.asarray(photo)
    tensor, placement = rp.letterbox(
        frame, INPUT_SIDE, fill=0, mean=127.5, std=127.5, out_dtype=np.float32
    )
    faces, keypoints = find_faces(*run_blazeface(options.model, tensor))
    boxes, keypoints = placement.to_frame(faces.boxes), placement.to_frame(keypoints)
    crops = rp.crop(frame, boxes, CROP_SIDE)
    # A matrix has pixel i at i, where a placement has its centre at i + 0.5.
    transforms = rp.transforms_from_landmarks(keypoints[:, :4] - 0.5, TEMPLATE)
    upright = rp.warp(frame, transforms, CROP_SIDE)

    for box, score in zip(boxes, faces.scores):
        print(f"face at ({', '.join(f'{corner:.1f}' for corner in box)}), score {score:.3f}")
    draw(photo, boxes, crops, upright).save(options.output)
    print(f"found {len(crops)}; saved {options.output}")


if __name__ == "__main__":
    main()
