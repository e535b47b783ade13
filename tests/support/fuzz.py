"""Running a property under Hypothesis.

The draws are seeded. `ROIPOOL_FUZZ_SECONDS=600` goes on through further seeds for ten minutes,
shared evenly among the selected tests of the files named test_fuzz_*.py.
"""

import itertools
import os
import time

import numpy as np
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

from .views import VIEWS

SECONDS = float(os.environ.get("ROIPOOL_FUZZ_SECONDS") or 0)
selected_tests = []  # conftest.py fills this

choice = st.sampled_from
generators = st.integers(0, 2**32).map(np.random.default_rng)
views = choice(list(VIEWS)).map(VIEWS.get)
ends = choice(["last", "first"])
any_float = st.floats(width=32)


def explore(check, examples=12):
    """Call `check(draw)` on `examples` draws, or on as many as its share of the time allows."""
    deadline = time.monotonic() + SECONDS / max(len(selected_tests), 1)
    for number in itertools.count():

        @seed(number)
        @settings(
            max_examples=100 if SECONDS else examples,
            database=None,
            deadline=None,
            suppress_health_check=list(HealthCheck),
        )
        @given(st.data())
        def run(data):
            check(data.draw)

        run()
        if time.monotonic() >= deadline:
            return
