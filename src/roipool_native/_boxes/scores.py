"""What `detect` is told about its scores, checked against the scores themselves."""

from __future__ import annotations

import enum
import math
import sys
from collections.abc import Set
from typing import Any, NamedTuple

import numpy as np

from .._core import arguments
from .._core._buffers import real_array
from .._core.arguments import brief
from .._core.backends import selected
from .._core.quant import NO_QUANT, is_quantized
from .._core.types import Array, Quant
from . import _detect
from .outputs import USE_DECODER, quant_of_output, readable

_ACTIVATIONS = (None, "sigmoid", "softmax")
# With a larger step, fewer than five values lie between 0 and 1.
_COARSEST_PROBABILITY_STEP = 0.25
_SLACK = _detect.LARGEST_PROBABILITY - 1
_ONE_ANCHOR = "If these are the classes of one anchor, pass scores[None]"


class Unstated(enum.Enum):
    """The default of a keyword for which None is a statement."""

    UNSTATED = enum.auto()

    def __repr__(self) -> str:
        return "<unstated>"


UNSTATED = Unstated.UNSTATED


class Scoring(NamedTuple):
    """How raw scores become candidates."""

    quant: Quant
    activation: str | None
    assumes_probabilities: bool  # because no activation was stated
    background: int  # -1 for none
    threshold: float
    class_thresholds: Array | None
    multi_label: bool

    def select(self, scores: Array, limit: int, with_ranks: bool = False) -> tuple[Array, ...]:
        """Return the anchors, classes and scores of the best candidates, by falling score."""
        values = _detect.AnchorValues(readable(scores), "scores", self.quant)
        # Rounding can leave a quantized probability a step outside [0, 1].
        slack = _SLACK if self.quant is NO_QUANT else max(_SLACK, 1.01 * self.quant[0])
        if self.assumes_probabilities and self.threshold >= 0:
            _refuse_improbable(values.improbable_value(slack))
        found = _detect.select(
            selected.backend,
            values,
            self.activation,
            self.threshold,
            self.class_thresholds,
            self.background,
            self.multi_label,
            limit,
            with_ranks,
        )
        if self.assumes_probabilities and len(found[2]):
            best = float(found[2][0])
            _refuse_improbable(best if best > 1 + slack else None)
        return found

    def ranked(self, scores: Array) -> tuple[Array, ...]:
        """Return every candidate as `select` does, and then the values that ordered them."""
        return self.select(scores, sys.maxsize, with_ranks=True)

    def for_ranks(self) -> Scoring:
        """Return the scoring of a table of those values, with NaN where there is no candidate."""
        activation = "sigmoid" if self.activation == "sigmoid" else None
        return Scoring(NO_QUANT, activation, False, -1, -math.inf, None, True)

    def for_block(self, left: int, width: int) -> Scoring:
        """Return the scoring of some columns of checked scores. A softmax needs them all."""
        each = self.class_thresholds
        return self._replace(
            assumes_probabilities=False,
            background=self.background - left if 0 <= self.background - left < width else -1,
            class_thresholds=None if each is None else each[left : left + width],
        )


def _refuse_improbable(score: float | None) -> None:
    if score is not None:
        raise ValueError(
            f"scores hold {score:.4g}, which is no probability: state activation as 'sigmoid' or "
            "'softmax' for logits, or as None to take the scores as they are. If they should be "
            f"probabilities, check their columns and scores_quant. {USE_DECODER}"
        )


def checked_scoring(
    scores: Array,
    scores_quant: Any,
    activation: Any,
    background: Any,
    score_threshold: Any,
    classes: Any,
    multi_label: Any,
) -> Scoring:
    """Check `detect`'s keywords for a table of scores."""
    # An empty list has no columns to hold the keywords to.
    count = None if scores.shape == (0, 1) else scores.shape[1]
    quant = quant_of_output("scores_quant", scores_quant, scores)
    unstated = activation is UNSTATED
    if unstated and is_quantized(scores.dtype) and quant[0] > _COARSEST_PROBABILITY_STEP:
        raise ValueError(
            f"scores_quant has a step of {quant[0]:g}, too coarse for probabilities. If boxes in "
            "pixels share it, export the scores as an output of their own; "
            "otherwise state activation"
        )
    kind = None if unstated else arguments.choice("activation", activation, _ACTIVATIONS)
    column = _background(background, kind, count)
    threshold, each = _thresholds(score_threshold, classes, column, count)
    return Scoring(
        quant, kind, unstated, column, threshold, each, arguments.flag("multi_label", multi_label)
    )


def _background(background: Any, activation: str | None, count: int | None) -> int:
    if activation == "softmax":
        if count == 1:
            raise ValueError(
                "activation='softmax' over a lone column of scores is always 1; use 'sigmoid'. "
                + _ONE_ANCHOR
            )
        if background is UNSTATED:
            raise ValueError(
                "activation='softmax' needs background stated: the column that means no object, "
                "which is 0 in SSD and Faster R-CNN, or None if there is none"
            )
    if background is UNSTATED or background is None:
        return -1
    if count is None:
        return min(arguments.integer("background", background), 0)
    column = arguments.integer("background", background, 0, count - 1)
    if count == 1:
        raise ValueError(
            f"background=0 leaves no class, since scores has only one column. {_ONE_ANCHOR}"
        )
    return column


def _thresholds(
    score_threshold: Any, classes: Any, background: int, count: int | None
) -> tuple[float, Array | None]:
    """Return the least threshold, and each class's if they differ. That of an unwanted class is
    infinite."""
    if type(score_threshold) is float or len(arguments.items(score_threshold)) == 1:
        least = arguments.real("score_threshold", arguments.items(score_threshold)[0])
        if classes is None:
            return least, None
        each = np.full(count or 1, least)
    else:
        each = real_array("score_threshold", score_threshold).astype(np.float64)
        if each.ndim != 1 or count not in (None, len(each)) or np.isnan(each).any():
            raise ValueError(
                f"score_threshold must be a number, or one for each of the {count} columns of "
                f"scores, got {brief(score_threshold)}"
            )
    if count is None:
        return math.inf, None
    if classes is not None:
        listed = classes if isinstance(classes, Set) else arguments.items(classes)
        wanted = [arguments.integer("classes", label, 0, count - 1) for label in listed]
        if background in wanted:
            raise ValueError(f"classes holds {background}, which is the background")
        each, given = np.full(count, np.inf), each
        each[wanted] = given[wanted]
    if background >= 0:
        each[background] = np.inf
    return float(each.min(initial=np.inf)), each
