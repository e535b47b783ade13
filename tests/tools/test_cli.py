"""`python -m roipool_native info` and `check`."""

import inspect
import itertools
import subprocess
import sys

import pytest

import roipool_native as rp
from roipool_native._tools import check as _check

WITHOUT_KERNELS = {
    *("available_backends", "backend", "use_backend", "schedule", "from_nc1hwc0", "to_nc1hwc0"),
    *("transforms_from_boxes", "transforms_from_landmarks", "transforms_from_quads"),
}


@pytest.mark.process
def test_info_names_the_version_cpu_backend_and_threads(monkeypatch):
    monkeypatch.setenv("ROIPOOL_NUM_THREADS", "3")
    text = subprocess.check_output([sys.executable, "-m", "roipool_native", "info"], text=True)
    for expected in rp.__version__, "CPU:", f"backend: {rp.backend()}", "threads: 3":
        assert expected in text


def test_check_covers_every_operator(capsys):
    assert _check.main() == 0
    checked = {line.split()[0] for line in capsys.readouterr().out.splitlines() if "ok" in line}
    functions = {name for name in rp.__all__ if inspect.isfunction(getattr(rp, name))}
    assert checked == functions - WITHOUT_KERNELS | {"ascend.roi_pooling", "Decoder"}


def test_check_fails_on_a_difference(monkeypatch, capsys):
    real, shifts = rp.nms, itertools.count()
    monkeypatch.setattr(rp, "nms", lambda *arguments: real(*arguments) + next(shifts))
    monkeypatch.setattr(_check.pooling, "cases", lambda *_: ())
    assert _check.main() == 1
    differing = [line for line in capsys.readouterr().out.splitlines() if "DIFFERS" in line]
    assert [line.split()[0] for line in differing] == ["nms"]
