"""The self-test's cases for priors, decoding and `detect`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np

import roipool_native as rp

from ..._core.types import FEATURE_TYPES
from .case import Case, random_values


def cases(rng: np.random.Generator) -> Iterator[Case]:
    make_priors = partial(rp.prior_box, 10, 300, 60, 110, [2])
    yield Case("prior_box", "", make_priors)
    priors = make_priors()[0]
    deltas = rng.standard_normal(priors.shape, np.float32)
    yield Case("decode_boxes", "", partial(rp.decode_boxes, deltas, priors))
    for dtype, activation, order in product(FEATURE_TYPES, ("sigmoid", "softmax"), "CF"):
        logits = random_values(rng, dtype, len(priors), 21)
        call = partial(
            rp.detect,
            deltas,
            np.asfortranarray(logits) if order == "F" else logits,
            priors,
            score_threshold=0.3,
            iou_threshold=0.45,
            activation=activation,
            background=0,
            scores_quant=None if dtype.kind == "f" else (0.03, 100),
        )
        yield Case("detect", f"{dtype} {activation} order {order}", call)
