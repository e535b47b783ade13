"""The self-test's cases for priors, decoding, `detect` and `proposals`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np

import roipool_native as rp

from ..._core.types import Array, Quant
from .case import Case

_TYPES = ("float32", "float16", "uint8", "int8", "uint16", "int16")


def _output(rng: np.random.Generator, dtype: str, *shape: int) -> tuple[Array, Quant | None]:
    """Return values that are mostly low, as a detector's logits are, and their quant."""
    values = rng.normal(-4, 2, shape)
    if dtype.startswith("float"):
        return values.astype(dtype), None
    limits = np.iinfo(dtype)
    scale, zero = 24 / (limits.max - limits.min), (limits.min + limits.max) // 2
    return (values.clip(-11, 11) / scale + zero).astype(dtype), (scale, zero)


def cases(rng: np.random.Generator) -> Iterator[Case]:
    make_priors = partial(rp.prior_box, 10, 300, 60, 110, [2])
    yield Case("prior_box", "", make_priors)
    priors = make_priors()[0]
    deltas = rng.standard_normal(priors.shape, np.float32)
    yield Case("decode_boxes", "", partial(rp.decode_boxes, deltas, priors))
    for dtype, activation, order in product(_TYPES, ("sigmoid", "softmax"), "CF"):
        logits, quant = _output(rng, dtype, len(priors), 35)
        call = partial(
            rp.detect,
            deltas,
            np.asfortranarray(logits) if order == "F" else logits,
            priors,
            score_threshold=0.6 if order == "F" else 0.4,
            iou_threshold=0.45,
            activation=activation,
            background=0,
            scores_quant=quant,
        )
        yield Case("detect", f"{dtype} {activation} order {order}", call)

    make_anchors = partial(rp.anchor_boxes, (25, 38), (200, 304), 32)
    yield Case("anchor_boxes", "", make_anchors)
    anchors = make_anchors()
    for dtype, layout in product(_TYPES, ("NCHW", "NHWC")):
        logits, quant = _output(rng, dtype, *((3, 25, 38) if layout == "NCHW" else (25, 38, 3)))
        moves = rng.normal(0, 0.3, (12, 25, 38) if layout == "NCHW" else (25, 38, 12))
        propose = partial(
            rp.proposals,
            [logits],
            [moves.astype(np.float32)],
            [anchors],
            (200, 300),
            top_k_per_level=200,
            layout=layout,
            scores_quant=quant,
        )
        yield Case("proposals", f"{dtype} {layout}", propose)
