"""Find faces with MediaPipe's BlazeFace, crop them with RoIAlign, and save a picture.

`make faces` fetches the model and runs this.
"""

import argparse
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageOps

import roipool_native as rp

INPUT_SIDE = 128
CROP_SIDE = 112


def run_blazeface(model: Path, image: NDArray[np.float32]) -> list[NDArray[np.float32]]:
    """Return the regressors, (1, 896, 16), and the logits, (1, 896, 1)."""
    # Keeps OpenVINO from loading its model converter, which would report the import to Intel.
    blocked: dict[str, Any] = {"openvino.tools.ovc": None, "openvino_telemetry": None}
    sys.modules.update(blocked)
    import openvino

    network = openvino.Core().compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    return sorted(network(image).values(), key=np.size, reverse=True)


def find_faces(
    regressors: NDArray[np.float32], logits: NDArray[np.float32], side: int
) -> rp.Detections:
    """Turn BlazeFace's outputs into boxes on a square photo of `side` pixels."""
    priors = np.concatenate(
        [
            rp.prior_box(cells, INPUT_SIDE, min_sizes=[INPUT_SIDE] * per_cell)[0]
            for cells, per_cell in ((16, 2), (8, 6))
        ]
    )
    return rp.detect(
        regressors,
        logits,
        priors,
        score_threshold=0.5,
        iou_threshold=0.3,
        activation="sigmoid",
        size_coding="linear",
        variances=1 / INPUT_SIDE,
        merge="weighted",
        image_size=side,
    )


def draw(photo: Image.Image, boxes: NDArray[np.float32], crops: NDArray[np.uint8]) -> Image.Image:
    """Return the photo with its boxes, and the crops in a row below it."""
    width = max(photo.width, CROP_SIDE * len(crops))
    picture = Image.new("RGB", (width, photo.height + CROP_SIDE), "white")
    picture.paste(photo)
    for index, (box, crop) in enumerate(zip(boxes, crops, strict=True)):
        ImageDraw.Draw(picture).rectangle(box.tolist(), outline="springgreen", width=3)
        picture.paste(Image.fromarray(crop), (index * CROP_SIDE, photo.height))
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

    # A square box over the whole photo both resizes it and pads it, with black.
    frame, side = np.asarray(photo)[None], max(photo.size)
    small = rp.roi_align(
        frame, [[0, 0, side, side]], INPUT_SIDE, aligned=True, layout="NHWC", out_dtype=np.float32
    )
    regressors, logits = run_blazeface(options.model, (small / 127.5 - 1).astype(np.float32))
    faces = find_faces(regressors, logits, side)
    crops = rp.roi_align(frame, faces.boxes, CROP_SIDE, aligned=True, layout="NHWC")

    for box, score in zip(faces.boxes, faces.scores, strict=True):
        print(f"face at ({', '.join(f'{corner:.1f}' for corner in box)}), score {score:.3f}")
    draw(photo, faces.boxes, crops).save(options.output)
    print(f"found {len(crops)}; saved {options.output}")


if __name__ == "__main__":
    main()
