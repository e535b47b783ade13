"""Take a photo through letterbox, a network and Decoder, and save it with its objects drawn.

The network is DETR from Hugging Face, or your own ONNX export. `make objects` runs this.
"""

from __future__ import annotations

import argparse
import ast
import colorsys
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

import roipool_native as rp

DETR = "facebook/detr-resnet-50"
IMAGENET = {"mean": (123.675, 116.28, 103.53), "std": (58.395, 57.12, 57.375)}
# How each family's own code prepares a picture, as keywords of letterbox.
YOLO_INPUT = {"std": 255}
INPUTS: dict[str, dict[str, Any]] = {
    "yolox": {"out_format": "BGR", "align": "top_left"},
    "picodet": {**IMAGENET, "align": "stretch"},
    "nanodet_plus": {
        **{name: values[::-1] for name, values in IMAGENET.items()},
        "out_format": "BGR",
        "align": "stretch",
    },
    "scrfd": {"mean": 127.5, "std": 128, "align": "top_left", "fill": 0},
    "yunet": {"out_format": "BGR", "align": "top_left", "fill": 0},
    "retinaface": {"out_format": "BGR", "mean": (104, 117, 123)},
    "detr": {**IMAGENET, "align": "stretch"},
    "rtdetr": {"std": 255, "align": "stretch"},
}
Found = tuple[rp.Objects, dict[int, str]]


def run_detr(frame: Any, threshold: float) -> Found:
    """Run DETR, and hold Decoder's result to that of Transformers' own post-processing."""
    import torch
    import transformers  # type: ignore[import-not-found, unused-ignore]

    model = transformers.AutoModelForObjectDetection.from_pretrained(DETR)
    # DETR takes any size. It was trained with sides of up to 800 and 1333 pixels.
    ratio = min(800 / min(frame.shape[:2]), 1333 / max(frame.shape[:2]))
    size = [max(round(side * ratio), 1) for side in frame.shape[:2]]
    tensor, placement = rp.letterbox(
        frame, size, out_dtype=np.float32, out_layout="NCHW", **INPUTS["detr"]
    )
    with torch.no_grad():
        outputs = model(pixel_values=torch.from_numpy(tensor))
    decoder = rp.Decoder("detr", size, score_threshold=threshold)
    objects = decoder([outputs.logits, outputs.pred_boxes], placement)
    print(decoder)

    processor = transformers.AutoImageProcessor.from_pretrained(DETR)
    (theirs,) = processor.post_process_object_detection(outputs, threshold, [frame.shape[:2]])
    ours = objects[np.argsort(objects.anchors)]
    np.testing.assert_array_equal(ours.classes, theirs["labels"].numpy())
    np.testing.assert_allclose(ours.scores, theirs["scores"].numpy(), rtol=0, atol=1e-5)
    np.testing.assert_allclose(ours.boxes, theirs["boxes"].numpy(), rtol=1e-6, atol=0.005)
    gap = np.abs(ours.boxes - theirs["boxes"].numpy()).max(initial=0)
    print(f"Transformers' own post-processing gives the same objects, within {gap:.1g} px")
    return objects, model.config.id2label


def run_onnx(frame: Any, model: Path, family: str, size: int, keywords: dict[str, Any]) -> Found:
    """Run an export that takes one float NCHW image. `size` is for sides that it leaves open."""
    import onnxruntime

    session = onnxruntime.InferenceSession(str(model), providers=["CPUExecutionProvider"])
    image, *others = session.get_inputs()
    dtype = {"tensor(float)": np.float32, "tensor(float16)": np.float16}.get(image.type)
    if others or dtype is None or len(image.shape) != 4 or image.shape[1] != 3:
        inputs = ", ".join(f"{each.type} {each.shape}" for each in (image, *others))
        raise ValueError(f"this example feeds one float NCHW image, but the model takes {inputs}")
    sides = [side if isinstance(side, int) else size for side in image.shape[2:]]
    decoder = rp.Decoder(family, sides, **keywords)
    tensor, placement = rp.letterbox(
        frame, sides, out_dtype=dtype, out_layout="NCHW", **INPUTS.get(family, YOLO_INPUT)
    )
    objects = decoder(session.run(None, {image.name: tensor}), placement)
    print(decoder)
    # Ultralytics stores the names of the classes in the model.
    names = session.get_modelmeta().custom_metadata_map.get("names", "{}")
    return objects, ast.literal_eval(names)


def draw(photo: Image.Image, objects: rp.Objects, labels: list[str]) -> None:
    pen, unit = ImageDraw.Draw(photo), max(max(photo.size) // 400, 1)
    font = ImageFont.load_default(12 * unit + 2)
    for index in reversed(range(len(objects))):
        hue = int(objects.classes[index]) * 0.618 % 1
        colour = tuple(round(255 * part) for part in colorsys.hsv_to_rgb(hue, 0.7, 1))
        if objects.masks is not None:
            pen.bitmap((0, 0), Image.fromarray(objects.masks[index] * np.uint8(110)), colour)
        x1, y1, x2, y2 = objects.boxes[index].tolist()
        outline = [(x1, y1), (x2, y1), (x2, y2), (x1, y2)]
        if objects.rotated_boxes is not None:
            x, y, w, h, angle = objects.rotated_boxes[index].tolist()
            halves = np.array([-w - 1j * h, w - 1j * h, w + 1j * h, -w + 1j * h]) / 2
            outline = [(x + turned.real, y + turned.imag) for turned in halves * np.exp(1j * angle)]
        pen.line([*outline, outline[0]], colour, 2 * unit)
        for x, y, *visibility in [] if objects.keypoints is None else objects.keypoints[index]:
            if min(visibility, default=1) > 0.5:
                pen.circle((x, y), 2 * unit, colour)
        corner = max(x1, 0), max(y1 - 14 * unit, 0)
        pen.rectangle(pen.textbbox(corner, labels[index], font), colour)
        pen.text(corner, labels[index], "black", font)


def keyword(text: str) -> tuple[str, Any]:
    name, value = text.split("=", 1)
    try:
        return name, ast.literal_eval(value)
    except (ValueError, SyntaxError):
        return name, value


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", nargs="?", default=Path(__file__).parent / "data/astronaut.jpg")
    parser.add_argument("--model", type=Path, help="an ONNX export, in place of DETR")
    parser.add_argument("--family", help="its family, such as yolov8")
    parser.add_argument("--size", type=int, default=640, help="if the export leaves it open")
    parser.add_argument("--threshold", type=float, help="0.7 for DETR, else 0.3")
    parser.add_argument(
        "--set",
        type=keyword,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a keyword of Decoder for the export, such as task=segment",
    )
    parser.add_argument("--output", type=Path, default="build/objects.png")
    options = parser.parse_args()
    if bool(options.model) != bool(options.family) or (options.set and not options.model):
        parser.error("--model and --family go together, and --set needs them")
    if options.model and not options.model.is_file():
        parser.error(f"there is no file {options.model}")
    try:
        photo = ImageOps.exif_transpose(Image.open(options.photo)).convert("RGB")
    except OSError as error:
        parser.error(f"cannot read the photo: {error}")

    frame, threshold = np.asarray(photo), options.threshold
    if threshold is None:
        threshold = 0.3 if options.model else 0.7
    if options.model:
        keywords = {"score_threshold": threshold, "iou_threshold": 0.5, **dict(options.set)}
        try:
            objects, names = run_onnx(frame, options.model, options.family, options.size, keywords)
        except (TypeError, ValueError) as error:
            parser.error(f"{error}\nGive a keyword of Decoder as --set NAME=VALUE.")
    else:
        objects, names = run_detr(frame, threshold)

    pairs = zip(objects.classes.tolist(), objects.scores)
    labels = [f"{names.get(label, f'class {label}')} {score:.2f}" for label, score in pairs]
    for label, box in zip(labels, objects.boxes):
        print(f"{label} at ({', '.join(f'{corner:.1f}' for corner in box)})")
    draw(photo, objects, labels)
    options.output.parent.mkdir(parents=True, exist_ok=True)
    photo.save(options.output)
    print(f"found {len(objects)}; saved {options.output}")


if __name__ == "__main__":
    main()
