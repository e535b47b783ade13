"""The self-test: every operator on every tier that the CPU has, against the scalar one."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..._core.backends import TIERS, Backend, use_tier
from ..._core.types import Array
from . import detection, frames, heads, overlap, pooling
from .case import Case


def _cases() -> Iterator[Case]:
    for part in pooling, detection, overlap, frames, heads:
        yield from part.cases(np.random.default_rng(0))


def _flat_result(case: Case, tier: Backend) -> Array:
    with use_tier(tier):
        result = case.call()
    parts = result if isinstance(result, tuple) else (result,)
    return np.concatenate([np.asarray(part, np.float64).ravel() for part in parts])


def _differing_tiers(case: Case, tiers: list[Backend]) -> list[str]:
    results = {tier.tier: _flat_result(case, tier) for tier in tiers}
    expected = _flat_result(case, TIERS[-1])
    return [
        tier
        for tier, actual in results.items()
        if actual.shape != expected.shape or not np.allclose(actual, expected, 0, case.tolerance)
    ]


def main() -> int:
    """Print a line for each operator, and return 1 if any result differs."""
    tiers = TIERS[:-1] or TIERS
    results: dict[str, list[tuple[str, list[str]]]] = {}
    for case in _cases():
        results.setdefault(case.operator, []).append((case.variant, _differing_tiers(case, tiers)))
    failures = 0
    for operator, outcomes in results.items():
        differing = [f"{variant} on {', '.join(wrong)}" for variant, wrong in outcomes if wrong]
        failures += len(differing)
        verdict = f"DIFFERS: {'; '.join(differing)}" if differing else "ok"
        print(f"{operator:<22}cases: {len(outcomes):<5}{verdict}")
    name = tiers[0].name
    print(f"tiers: {', '.join(tier.tier for tier in tiers)}")
    if failures:
        print(f"{name} differs from scalar in {failures} cases")
    elif name == "scalar":
        print("scalar is the only backend, so this only shows that every operator runs")
    else:
        print(f"{name} agrees with scalar")
    return int(failures > 0)
