"""Noticing a head that was described wrongly, from values that cannot be right."""

from __future__ import annotations

from .._boxes._detect import LARGEST_PROBABILITY
from ._pipeline import Outputs
from .binding import BoundLevel, Overrides, Rules
from .forms import BOX_FORMATS
from .shapes import Head

# Fractions of the input stay within this many pixels of the origin.
_FRACTION_REACH = 2
# No true box reaches this many times as far as the input.
_FAR = 8
# No true "exp" box is this many cells from its own, with sides of e ** this many cells.
_LEAST_PIXELS = 8


class Checks:
    """Each method raises a `ValueError` that names the keyword to give."""

    def __init__(self, head: Head, given: Overrides, rules: Rules, by_level: bool) -> None:
        self._task, self._given, self._rules = head.task, given, rules
        self._far = _FAR * max(head.input_size)
        self._may_be_decoded = rules.boxes == "exp" and not by_level

    def quants(self, levels: list[BoundLevel]) -> None:
        step = max(level.sources["scores"].quant[0] for level in levels)
        if (
            step > LARGEST_PROBABILITY
            and self._given.activated is None
            and not self._rules.activation
        ):
            raise self._scores_error(
                f"the scores' quant has steps of {step:.4g}, and so holds no probability (if they "
                "share an output with boxes in pixels, export the two apart)"
            )

    def first_scores(self, outputs: Outputs) -> None:
        if self._given.activated is None and outputs.activation_is_doubtful():
            logits = self._rules.activation
            raise self._scores_error(
                "the logits all lie in [0, 1]" if logits else "some scores are negative"
            )

    def candidates(self, outputs: Outputs, least_reach: float) -> None:
        """`least_reach` is that of the kept boxes. It is infinite if all of them overflowed."""
        if (
            self._may_be_decoded
            and least_reach > self._far
            and all(_LEAST_PIXELS < value < self._far for value in outputs.best_box_values())
        ):
            raise ValueError(
                "every box reaches far past the input, and their values look like pixels: give "
                "box_format='cxcywh' or 'xyxy' if this export decodes its boxes"
            )

    def kept(self, best_score: float, reach: tuple[float, float]) -> None:
        """`reach` is the least and the most of how far the boxes go from the input's origin."""
        if best_score > LARGEST_PROBABILITY:
            raise self._scores_error(f"a score of {best_score:.4g} is no probability")
        if self._given.normalized is not None or self._rules.boxes not in BOX_FORMATS:
            return
        if reach[1] <= _FRACTION_REACH:
            raise ValueError(
                f"every box is within {_FRACTION_REACH} pixels of the origin: give normalized=True "
                "if this export's boxes are fractions of the input, else normalized=False"
            )
        if self._rules.normalized and reach[0] > self._far:
            raise ValueError(
                "every box reaches far past the input: give normalized=False if this export's "
                "boxes are in pixels, else normalized=True"
            )

    def _scores_error(self, symptom: str) -> ValueError:
        logits = bool(self._rules.activation)
        return ValueError(
            f"{symptom}: give activated={logits} if this export's scores are "
            f"{'probabilities' if logits else 'logits'}; otherwise check task "
            f"(now {self._task!r}), family, quants and roles"
        )
