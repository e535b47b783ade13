"""Record opencv.npz: what OpenCV makes of a small photograph, and of noise.

Run it where OpenCV is installed. It does not import roipool_native.
"""

from pathlib import Path

import cv2
import numpy as np

HERE = Path(__file__).parent
PHOTO = HERE.parents[2] / "examples" / "data" / "astronaut.jpg"
SIZE, FILL = (18, 26), (10, 120, 250)


def main():
    rng = np.random.default_rng(0)
    noise = rng.integers(0, 256, (36, 52, 3), np.uint8)
    photo = cv2.resize(cv2.imread(str(PHOTO))[:384], (64, 48), interpolation=cv2.INTER_AREA)
    vectors = {"version": cv2.__version__, "noise": noise, "fill": FILL}

    for height, width in [(18, 26), (11, 23), (7, 9), (41, 60)]:
        vectors[f"resize_{height}_{width}"] = cv2.resize(noise, (width, height))
    vectors["gray"] = cv2.cvtColor(noise, cv2.COLOR_BGR2GRAY)
    picture = cv2.resize(noise, (25, 17))
    vectors["letterbox"] = cv2.copyMakeBorder(picture, 4, 4, 0, 0, cv2.BORDER_CONSTANT, value=FILL)
    vectors["boxes"] = boxes = np.array([[0, 0, 30, 20], [9, 5, 52, 36]])
    vectors["crops"] = [cv2.resize(noise[y1:y2, x1:x2], SIZE[::-1]) for x1, y1, x2, y2 in boxes]

    target = np.float32([[0, 0], [SIZE[1], 0], [SIZE[1], SIZE[0]], [0, SIZE[0]]]) - 0.5
    vectors["rotated_boxes"] = rotated = np.array([[25, 17, 30, 14, 0.4], [40, 8, 36, 30, -2.0]])
    affine = []
    for cx, cy, w, h, angle in rotated:
        # boxPoints starts at the bottom left.
        corners = cv2.boxPoints(((cx, cy), (w, h), np.degrees(angle)))
        affine.append(cv2.getAffineTransform(corners[1:] - 0.5, target[:3]))
    vectors["quads"] = quads = np.float32(
        [[[4, 3], [45, 8], [49, 30], [2, 33]], [[-6, 9], [30, -4], [58, 41], [12, 25]]]
    )
    perspective = [cv2.getPerspectiveTransform(quad - 0.5, target) for quad in quads]
    for name, matrices, warp in [
        ("affine", affine, cv2.warpAffine),
        ("perspective", perspective, cv2.warpPerspective),
    ]:
        vectors[name] = matrices
        vectors[f"{name}_warps"] = [warp(noise, m, SIZE[::-1], borderValue=FILL) for m in matrices]

    i420 = cv2.cvtColor(photo, cv2.COLOR_BGR2YUV_I420)
    pairs = i420[48:].reshape(2, -1).T
    for name, frame in {
        "I420": i420,
        "NV12": np.vstack([i420[:48], pairs.reshape(24, 64)]),
        "NV21": np.vstack([i420[:48], pairs[:, ::-1].reshape(24, 64)]),
        "YUYV": cv2.cvtColor(photo, cv2.COLOR_BGR2YUV_YUYV),
    }.items():
        rgb = cv2.cvtColor(frame, getattr(cv2, f"COLOR_YUV2RGB_{name}"))
        vectors[name], vectors[f"{name}_resized"] = frame, cv2.resize(rgb, SIZE[::-1])
        vectors[f"{name}_warped"] = cv2.warpAffine(rgb, affine[1], SIZE[::-1], borderValue=FILL)
    np.savez_compressed(HERE / "opencv.npz", **vectors)


if __name__ == "__main__":
    main()
