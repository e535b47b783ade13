"""Frame sampling in float64, straight from the manual's rules. Images are (H, W, 3) levels."""

import numpy as np

GRAY = np.array([0.299, 0.587, 0.114])
LUMA_SHARES = {"bt601": GRAY, "bt709": np.array([0.2126, 0.7152, 0.0722])}


def yuv_to_rgb(yuv, yuv_matrix="bt601", yuv_range="limited"):
    """Invert the standard's definition of Y, U and V. The result is not clipped."""
    luma = LUMA_SHARES[yuv_matrix]
    blue, red = np.eye(3)[2] - luma, np.eye(3)[0] - luma
    forward = np.array([luma, blue / (2 * blue[2]), red / (2 * red[0])])
    if yuv_range == "limited":
        forward *= np.array([[219], [224], [224]]) / 255
    zero = [16 if yuv_range == "limited" else 0, 128, 128]
    return (np.asarray(yuv, np.float64) - zero) @ np.linalg.inv(forward).T


def in_format(rgb, out_format):
    rgb = np.clip(rgb, 0, 255)
    if out_format == "GRAY":
        return (rgb @ GRAY)[..., None]
    return rgb[..., ::-1] if out_format == "BGR" else rgb


def _clamped(image, x, y):
    """Sample bilinearly where pixel i lies at i, clamped to the image."""
    height, width = image.shape[:2]
    x, y = np.clip(x, 0, width - 1), np.clip(y, 0, height - 1)
    left, top = x.astype(np.intp), y.astype(np.intp)
    right, bottom = np.minimum(left + 1, width - 1), np.minimum(top + 1, height - 1)
    across, down = (x - left)[..., None], (y - top)[..., None]
    upper = image[top, left] * (1 - across) + image[top, right] * across
    lower = image[bottom, left] * (1 - across) + image[bottom, right] * across
    return upper * (1 - down) + lower * down


def crop(rgb, box, size, fill=0, out_format="RGB"):
    x1, y1, x2, y2 = map(float, box)
    x, y = np.meshgrid(
        x1 + (np.arange(size[1]) + 0.5) * (x2 - x1) / size[1],
        y1 + (np.arange(size[0]) + 0.5) * (y2 - y1) / size[0],
    )
    inside = (x >= 0) & (x <= rgb.shape[1]) & (y >= 0) & (y <= rgb.shape[0])
    return np.where(inside[..., None], in_format(_clamped(rgb, x - 0.5, y - 0.5), out_format), fill)


def letterbox(rgb, size, align="center", fill=114, out_format="RGB"):
    height, width = rgb.shape[:2]
    ratio = min(size[0] / height, size[1] / width)
    sides = size if align == "stretch" else [max(1, round(n * ratio)) for n in (height, width)]
    top, left = ((size[i] - sides[i]) // 2 if align == "center" else 0 for i in (0, 1))
    picture = crop(rgb, (0, 0, width, height), sides, 0, out_format)
    result = np.full((*size, picture.shape[2]), fill, np.float64)
    result[top : top + sides[0], left : left + sides[1]] = picture
    return result


def warp(rgb, matrix, size, fill=0, out_format="RGB"):
    matrix = np.vstack([matrix, [0, 0, 1]])[:3]
    rows, columns = np.indices(size)
    mapped = np.stack([columns, rows, np.ones(size)], axis=2) @ np.linalg.inv(matrix).T
    with np.errstate(all="ignore"):
        x, y = np.nan_to_num(mapped[..., :2] / mapped[..., 2:], nan=-9).transpose(2, 0, 1)
    # With a ring of zeros round the frame, ones give the weight of the taps that are on it.
    ring = np.pad(np.ones((*rgb.shape[:2], 1)), [(1, 1), (1, 1), (0, 0)])
    inside = _clamped(ring, x + 1, y + 1)
    return in_format(_clamped(rgb, x, y), out_format) * inside + np.multiply(fill, 1 - inside)
