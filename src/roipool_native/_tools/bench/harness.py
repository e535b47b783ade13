"""What a benchmark is made of, and how one case is checked and timed."""

from __future__ import annotations

import random
import statistics
import timeit
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Optional

from ..._core.types import Array as Array

Call = Callable[[], Any]
Check = Callable[[Any], bool]

SAMPLE_SECONDS = 0.005  # shorter calls are repeated, so that the clock's own cost does not count


class Options(NamedTuple):
    """The peers that take part, and whether to trade precision for a short run."""

    peers: frozenset[str] = frozenset()
    quick: bool = False


class Contender(NamedTuple):
    """One way to do a job. `check` judges what `run` returns; `out` is the buffer it writes."""

    name: str
    run: Call
    check: Check
    out: Array | None = None

    def is_right(self, run: Call | None = None) -> bool:
        """Run once and check, having spoilt whatever another contender left in a shared buffer."""
        if self.out is not None:
            self.out.fill(113)
        return self.check((run or self.run)())


# A case builds its arrays when called, so that only one workload is in memory at a time.
Case = Callable[[Options], list[Contender]]
# A meter gives each contender's cost, or None where its output was wrong. It is told "suite.case".
Costs = dict[str, Optional[float]]
Meter = Callable[[Sequence[Contender], Options, str], Costs]


def _estimate(timer: timeit.Timer) -> float:
    """Time one warm call. A short one is tried again: a stall would leave it too few repeats."""
    seconds = timer.timeit(1)
    return min(timer.repeat(3, 1)) if seconds < 4 * SAMPLE_SECONDS else seconds


def median_times(contenders: Sequence[Contender], options: Options, _label: str) -> Costs:
    """Return median seconds per call, from rounds in which each contender runs in random order."""
    timers = {each.name: timeit.Timer(each.run) for each in contenders if each.is_right()}
    once = {name: _estimate(timer) for name, timer in timers.items()}
    calls = {name: max(1, int(SAMPLE_SECONDS / seconds)) for name, seconds in once.items()}
    round_seconds = sum(max(seconds, SAMPLE_SECONDS) for seconds in once.values())
    least, most, budget = (3, 5, 0.2) if options.quick else (5, 31, 1.0)
    samples: dict[str, list[float]] = {name: [] for name in timers}
    order = random.Random(0)
    for _ in range(min(most, max(least, int(budget / (round_seconds or 1))))):
        for name in order.sample(list(timers), len(timers)):
            samples[name].append(timers[name].timeit(calls[name]) / calls[name])
    return {
        each.name: statistics.median(samples[each.name]) if each.name in samples else None
        for each in contenders
    }


@dataclass(frozen=True)
class Figure:
    """The least cost among `over`, divided by the cost of `under`, case by case.

    With no `under`, the figure is the cost itself.
    """

    label: str
    over: tuple[str, ...]
    under: str | None = "ours"
    cases: tuple[str, ...] = ()  # all of them when empty


@dataclass(frozen=True)
class Table:
    """Cases with the same contenders. A suite is the tables, of any modules, that bear its name."""

    suite: str
    title: str
    cases: Mapping[str, Case]
    figures: Sequence[Figure]
    meter: Meter = median_times
    unit: str = "s"
