"""Markers and fixtures shared by the whole suite."""

import zlib

import numpy as np
import pytest

import roipool_native as rp
from roipool_native._pooling import scheduler as _scheduler

pytest.register_assert_rewrite("support")

from support.cases import BACKENDS  # noqa: E402

MARKERS = {
    "process": "starts processes, sends signals or measures memory; not for sanitizer runs",
    "concurrency": "runs kernels on several threads at once; what ThreadSanitizer should run",
    "exhaustive": "a large sweep that repeated runs of the suite may deselect",
}


def pytest_configure(config):
    for name, meaning in MARKERS.items():
        config.addinivalue_line("markers", f"{name}: {meaning}")


def pytest_report_header():
    return f"backends: {', '.join(BACKENDS)} (default: {rp.backend()})"


@pytest.fixture(params=BACKENDS)
def backend(request):
    """Run the test once on each backend."""
    with rp.use_backend(request.param):
        yield request.param


@pytest.fixture
def eager_threads(monkeypatch):
    """Have the scheduler divide even the small jobs of a test among threads."""
    monkeypatch.setattr(_scheduler, "WORK_FOR_TWO", 2000)
    monkeypatch.setattr(_scheduler, "SHARES_PER_THREAD", 2)


@pytest.fixture
def rng(request):
    """A generator seeded by the name of the test, so that it draws the same when run alone."""
    return np.random.default_rng(zlib.crc32(request.node.name.encode()))
