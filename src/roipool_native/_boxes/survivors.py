"""From checked scores to the candidates that NMS keeps, in little more memory than those take."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._core.arguments import FLOAT32_MAX
from .._core.backends import selected
from .._core.types import Array, Floats, Indices
from ._detect import BoxCounts, Coding
from ._overlap import suppress
from .outputs import readable
from .scores import Scoring

# With a limit on the result, the best candidates nearly always settle it. So many are tried first,
# and so many times more whenever too few of them are kept.
FIRST_CANDIDATES, MORE_CANDIDATES = 4096, 8
# The scores of a block. The scratch for so many candidates is still kept between calls.
BLOCK = 100_000
# A candidate takes as much memory as this many float32 scores.
SCORES_PER_CANDIDATE = 32

Check = Callable[[BoxCounts, Indices, Indices], None]
Found = tuple[Array, Floats, Indices, Indices]  # boxes, scores, classes, anchors


class Suppression(NamedTuple):
    """The checked settings of one call of `detect`."""

    scoring: Scoring
    coding: Coding
    by_class: bool  # whether each class has its own box
    iou_threshold: float
    agnostic: bool
    weighted: bool
    most_kept: int
    top_k: int

    def run(self, scores: Array, check: Check | None) -> Found:
        """`check` is shown the counts of the best candidates' boxes, their anchors and classes."""
        at_once = sys.maxsize
        if scores.size > BLOCK and self._has_blocks(scores):
            at_once = max(BLOCK, scores.size // SCORES_PER_CANDIDATE)
        found = self._of_the_best(scores, at_once, check)
        if found is not None:
            return found
        scores = readable(scores)
        # The blocks leave the value that each survivor is ranked by, and NaN for the rest.
        wide = scores.itemsize == 8 or self.scoring.activation == "softmax"
        ranks = np.full(scores.shape, np.nan, "f8" if wide else "f4")
        if self.agnostic:
            return self._by_rows(scores, ranks)
        return self._by_columns(scores, ranks)

    def _has_blocks(self, scores: Array) -> bool:
        """Tell whether candidates can be thinned without seeing them all."""
        return (
            self.scoring.multi_label
            and (self.agnostic or self.scoring.activation != "softmax")
            and scores.shape[1] > 1
            and self.top_k >= scores.size
            and not (self.agnostic and (self.by_class or self.weighted))
        )

    def _of_the_best(self, scores: Array, at_once: int, check: Check | None = None) -> Found | None:
        """Return None if the result depends on more than `at_once` candidates."""
        scoring, coding, _, _, agnostic, weighted, most_kept, top_k = self
        # A weighted mean needs every member of a cluster.
        limit = top_k if weighted else max(FIRST_CANDIDATES, MORE_CANDIDATES * most_kept)
        while True:
            limit = min(limit, top_k, at_once)
            anchors, labels, values = scoring.select(scores, limit)
            counts = BoxCounts()
            boxes = coding.decode(anchors, labels, counts)
            if check is not None:
                check(counts, anchors, labels)
            complete = len(boxes) < limit or limit == top_k
            if complete or (most_kept <= limit and not weighted):
                groups = None if agnostic else labels
                kept, boxes = self._suppress(boxes, values, groups, scores.shape[1], most_kept)
                if complete or len(kept) == most_kept:
                    return boxes, values[kept], labels[kept], anchors[kept]
            if limit == at_once:
                return None
            limit *= MORE_CANDIDATES

    def _suppress(
        self, boxes: Array, scores: Floats, groups: Indices | None, group_count: int, limit: int
    ) -> tuple[Array, Array]:
        """Return the places and final boxes of the candidates that are kept."""
        leaders = np.empty(len(boxes), np.int64) if self.weighted else None
        backend, threshold = selected.backend, self.iou_threshold
        kept = suppress(
            backend, boxes, None, groups, group_count, threshold, math.nan, limit, leaders
        ).astype(np.intp, copy=False)
        if leaders is None:
            return kept, boxes.take(kept, 0)
        return kept, _merged(boxes, scores, leaders, kept)

    def _by_columns(self, scores: Array, ranks: Array) -> Found:
        """Classes never interact, so NMS can take a few at a time."""
        width, means, total = max(1, BLOCK // len(scores)), [], 0
        places = np.empty(scores.shape if self.weighted else 0, np.uint32)  # among the means
        for left in range(0, scores.shape[1], width):
            block = scores[:, left : left + width]
            anchors, columns, values, rank = self.scoring.for_block(left, width).ranked(block)
            labels = columns + left
            boxes = self.coding.decode(anchors, labels)
            kept, boxes = self._suppress(boxes, values, columns, width, self.most_kept)
            cells = anchors[kept], labels[kept]
            ranks[cells] = rank[kept]
            if self.weighted:
                places[cells] = np.arange(total, total + len(kept))
                means.append(boxes)
                total += len(kept)
        anchors, labels, values = self.scoring.for_ranks().select(ranks, self.most_kept)
        if self.weighted:
            return np.concatenate(means)[places[anchors, labels]], values, labels, anchors
        return self.coding.decode(anchors, labels), values, labels, anchors

    def _by_rows(self, scores: Array, ranks: Array) -> Found:
        """An anchor's candidates share its box, so one that another of them suppresses is never
        kept, and can go before anchors are compared."""
        height, scoring = max(1, BLOCK // scores.shape[1]), self.scoring.for_block(0, sys.maxsize)
        for top in range(0, len(scores), height):
            rows, labels, values, rank = scoring.ranked(scores[top : top + height])
            boxes = self.coding.decode(rows + top, labels)
            kept, _ = self._suppress(boxes, values, rows, height, sys.maxsize)
            ranks[rows[kept] + top, labels[kept]] = rank[kept]
        found = self._replace(scoring=scoring.for_ranks())._of_the_best(ranks, sys.maxsize)
        assert found is not None
        return found


def _merged(boxes: Array, scores: Floats, leaders: Indices, kept: Indices) -> Array:
    """Average each kept box's cluster by score. Negative scores carry no weight."""
    members = leaders >= 0
    clusters = leaders[members].astype(np.intp, copy=False)
    weights = np.clip(scores[members], 0, FLOAT32_MAX).astype(np.float64)
    terms = [*(boxes[members].T * weights), weights]
    sums = np.column_stack([np.bincount(clusters, term, len(boxes))[kept] for term in terms])
    merged: Array = boxes[kept]
    weighty = sums[:, 4] > 0
    merged[weighty] = sums[weighty, :4] / sums[weighty, 4:]
    return merged
