"""Markers and fixtures shared by the whole suite."""

import zlib

import numpy as np
import pytest

import roipool_native as rp
from roipool_native._core.backends import use_tier
from roipool_native._pooling import cutting

pytest.register_assert_rewrite("support")

from support import fuzz  # noqa: E402
from support.cases import TIERS  # noqa: E402
from support.memory import Guards  # noqa: E402

MARKERS = {
    "process": "starts processes, sends signals or measures memory; not for sanitizer runs",
    "concurrency": "runs kernels on several threads at once; what ThreadSanitizer should run",
    "exhaustive": "a large sweep that repeated runs of the suite may deselect",
}


def pytest_configure(config):
    for name, meaning in MARKERS.items():
        config.addinivalue_line("markers", f"{name}: {meaning}")


def pytest_collection_finish(session):
    fuzz.selected_tests[:] = [item for item in session.items if "test_fuzz_" in item.location[0]]


def pytest_report_header():
    return f"tiers: {', '.join(tier.tier for tier in TIERS)} (default backend: {rp.backend()})"


@pytest.fixture(params=TIERS, ids=lambda tier: tier.tier.replace("arm", "neon-"))
def backend(request):
    """Run the test once on each tier of each backend, and give the backend's name."""
    with use_tier(request.param):
        yield request.param.name


@pytest.fixture(params=["first", "last"])
def guards(request):
    return Guards(request.param)


@pytest.fixture
def eager_threads(monkeypatch):
    """Have the scheduler divide even the small jobs of a test among threads."""
    monkeypatch.setattr(cutting, "WORK_FOR_TWO", 2000)
    monkeypatch.setattr(cutting, "WINDOWS_PER_THREAD", 2)


@pytest.fixture
def rng(request):
    """A generator seeded by the name of the test, so that it draws the same when run alone."""
    return np.random.default_rng(zlib.crc32(request.node.name.encode()))
