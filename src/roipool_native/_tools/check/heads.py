"""The self-test's cases for heads."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from .case import Case


def cases(rng: np.random.Generator) -> Iterator[Case]:
    yield from ()
