"""Draw images/frames.jpg: a frame, its letterbox, and some crops and warps of it."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

import roipool_native as rp

HERE = Path(__file__).parent
HEIGHT, WIDTH, SIDE, GAP, CAPTION = 300, 512, 128, 12, 24
BOXES = np.array([[170, 60, 285, 185], [430, 170, 550, 290]])
ROTATED = np.array([[410, 130, 110, 200, 0.35]])
QUAD = np.array([[20, 30], [110, 55], [120, 210], [8, 270]])
COLOURS = ("#00c8ff", "#ffd000", "#00e070", "#ff60e0")


def main() -> None:
    frame = np.asarray(Image.open(HERE.parent / "examples/data/astronaut.jpg"))[:HEIGHT]
    letterboxed, _ = rp.letterbox(frame, HEIGHT)
    upright = rp.transforms_from_boxes(ROTATED, SIDE)
    crops = [
        *rp.crop(frame, BOXES, SIDE),
        *rp.warp(frame, upright, SIDE),
        *rp.warp(frame, rp.transforms_from_quads([QUAD], SIDE), SIDE),
    ]
    captions = ["crop", "crop, past the edge", "warp, rotated box", "warp, quad"]

    square = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    outlines = [box[:2] + square * (box[2:] - box[:2]) for box in BOXES]
    outlines += [np.linalg.solve(upright[0, :, :2], (square * SIDE - upright[0, :, 2]).T).T, QUAD]
    marked = Image.fromarray(frame)
    for outline, colour in zip(outlines, COLOURS):
        ImageDraw.Draw(marked).polygon(outline.ravel().tolist(), outline=colour, width=2)

    size = (WIDTH + HEIGHT + 3 * GAP, HEIGHT + SIDE + 2 * CAPTION + 2 * GAP)
    picture = Image.new("RGB", size, "white")
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(14)

    def place(image: Image.Image, left: int, top: int, caption: str) -> None:
        pen.text((left, top + 4), caption, "black", font)
        picture.paste(image, (left, top + CAPTION))

    place(marked, GAP, 0, "frame")
    place(Image.fromarray(letterboxed[0]), WIDTH + 2 * GAP, 0, "letterbox")
    for index, (crop, caption, colour) in enumerate(zip(crops, captions, COLOURS)):
        image = Image.fromarray(crop)
        ImageDraw.Draw(image).rectangle([0, 0, SIDE - 1, SIDE - 1], outline=colour, width=2)
        place(image, GAP + index * (SIDE + 3 * GAP), HEIGHT + CAPTION + GAP, caption)
    picture.save(HERE / "images/frames.jpg", quality=85)


if __name__ == "__main__":
    main()
