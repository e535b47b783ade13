"""The self-test: every operator on the active backend, against the scalar one."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

import roipool_native as rp

from ..._core.types import Array
from . import detection, frames, heads, overlap, pooling
from .case import Case


def _cases() -> Iterator[Case]:
    for part in pooling, detection, overlap, frames, heads:
        yield from part.cases(np.random.default_rng(0))


def _agrees(case: Case) -> bool:
    def flat_result() -> Array:
        result = case.call()
        parts = result if isinstance(result, tuple) else (result,)
        return np.concatenate([np.asarray(part, np.float64).ravel() for part in parts])

    actual = flat_result()
    with rp.use_backend("scalar"):
        expected = flat_result()
    return actual.shape == expected.shape and np.allclose(actual, expected, 0, case.tolerance)


def main() -> int:
    """Print a line for each operator, and return 1 if any result differs."""
    results: dict[str, list[tuple[str, bool]]] = {}
    for case in _cases():
        results.setdefault(case.operator, []).append((case.variant, _agrees(case)))
    failures = 0
    for operator, outcomes in results.items():
        differing = [variant for variant, agrees in outcomes if not agrees]
        failures += len(differing)
        verdict = f"DIFFERS: {'; '.join(differing)}" if differing else "ok"
        print(f"{operator:<22}cases: {len(outcomes):<5}{verdict}")
    if failures:
        print(f"{rp.backend()} differs from scalar in {failures} cases")
    elif rp.backend() == "scalar":
        print("scalar is the active backend, so this only shows that every operator runs")
    else:
        print(f"{rp.backend()} agrees with scalar")
    return int(failures > 0)
