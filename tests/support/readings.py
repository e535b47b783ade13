"""Empty outputs of given shapes, and decoders to read them."""

import numpy as np

import roipool_native as rp
from support.heads import THRESHOLDS


def zeros(*shapes, dtype=np.float32):
    return [np.broadcast_to(np.zeros((), dtype), shape) for shape in shapes]


def maps(*channels, sides=(8, 4, 2), dtype=np.float32):
    return zeros(*[(1, count, side, side) for side in sides for count in channels], dtype=dtype)


def make(family="yolov8", size=64, **keywords):
    return rp.Decoder(family, size, **THRESHOLDS | keywords)


def reading(outputs, *args, **keywords):
    decoder = make(*args, **keywords)
    decoder(outputs)
    return repr(decoder)
