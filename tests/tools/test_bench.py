"""The benchmark harness: what it checks, computes and prints. Nothing here asserts a time."""

import hashlib
import json

import numpy as np
import pytest

import roipool_native as rp
from roipool_native._tools import bench as _bench
from roipool_native._tools.bench import harness, pooling, report, runner, workloads
from roipool_native._tools.bench.harness import Contender, Figure, Options, Table
from roipool_native._tools.bench.peers import Job

QUICK = ["--quick", "--peers", "none"]
TINY = workloads.Shape(49, 9, 11, 16, 20, 7, 32, 128)


def test_json_holds_every_contender_and_the_machine(capsys, tmp_path):
    saved = tmp_path / "bench.json"
    assert _bench.main([*QUICK, "--workloads", "edge", "--json", "--save", str(saved)]) == 0
    printed = capsys.readouterr()
    results = json.loads(printed.out)
    assert results == json.loads(saved.read_text())
    assert results["machine"]["backend"] == rp.backend()
    assert [table["suite"] for table in results["tables"]] == ["roi_pool", "roi_align"]
    for table in results["tables"]:
        assert list(table["costs"]) == ["edge"]
        assert list(table["costs"]["edge"]) == ["ours", "ours, no out", "floor", "scalar"]
    assert "2/2 roi_align.edge" in printed.err


@pytest.mark.exhaustive
@pytest.mark.parametrize("table", _bench.TABLES, ids=lambda table: table.suite)
def test_each_table_passes_its_own_checks(table):
    case = list(table.cases.values())[-1]
    if any(isinstance(argument, workloads.Shape) for argument in getattr(case, "args", ())[-1:]):
        contenders = case.func(*case.args[:-1], TINY, Options())
    else:
        contenders = case(Options(quick=True))
    assert contenders
    assert [contender.name for contender in contenders if not contender.is_right()] == []


@pytest.mark.parametrize("operator", ["roi_pool", "roi_align"])
def test_a_wrong_output_is_reported_and_not_timed(operator, monkeypatch, capsys):
    real = getattr(rp, operator)

    def one_value_off(*arguments, out=None, **keywords):
        result = real(*arguments, out=out, **keywords)
        if out is not None:
            result[-1, -1, -1, -1] += 0.01
        return result

    monkeypatch.setattr(rp, operator, one_value_off)
    assert _bench.main([*QUICK, "--suites", operator, "--workloads", "edge"]) == 1
    printed = capsys.readouterr()
    assert "WRONG" in printed.out
    assert f"wrong output, not measured: {operator}.edge: ours\n" in printed.err
    assert "ours, no out" not in printed.err


def test_leaving_another_contenders_output_in_place_is_wrong():
    job = pooling.make_job("roi_pool", TINY)
    ours = pooling.ours(job, Options(), pooling.new_output(job))
    idle = ours._replace(name="idle", run=lambda: ours.out)
    costs = harness.median_times([ours, idle], Options(quick=True), "")
    assert [name for name, cost in costs.items() if cost is None] == ["idle"]


@pytest.mark.parametrize("spoil", [lambda y: y[:-1], lambda y: y[:, 1:], lambda y: y * np.nan])
def test_missing_values_and_nans_are_wrong(spoil):
    ours = pooling.ours(pooling.make_job("roi_align", TINY), Options(), None)
    assert ours.check(ours.run())
    assert not ours.check(spoil(ours.run()))


def test_openvino_may_differ_only_by_its_own_bins():
    # In float32, but not in integers, the last of 7 bins over 57 cells ends past the box.
    x = np.arange(64, dtype=np.float32).reshape(1, 1, 1, 64)
    job = Job("roi_pool", x, np.float32([[0, 0, 0, 56, 0]]), 7, 1.0)
    strict, lenient = (pooling.job_check(job, Options(), peer) for peer in ("", "openvino"))
    y = rp.roi_pool(x, job.rois, 7)
    assert (y[..., -1] == 57).all()
    y[..., -1] = 56
    assert lenient(y)
    assert not strict(y)
    y[..., -1] = 55
    assert not lenient(y)


def test_contenders_take_turns(monkeypatch):
    monkeypatch.setattr(harness, "SAMPLE_SECONDS", 0)
    calls = []
    contenders = [Contender(n, lambda n=n: calls.append(n), lambda _: True) for n in "abc"]
    harness.median_times(contenders, Options(), "")
    assert len(calls) >= 15
    assert all(sorted(calls[k : k + 3]) == ["a", "b", "c"] for k in range(0, len(calls), 3))


def test_mnn_may_differ_only_by_its_own_bins():
    # Seven steps of 5/7 in float32 add up to more than 5 cells.
    x = np.arange(32, dtype=np.float32).reshape(1, 1, 1, 32)
    job = Job("roi_pool", x, np.float32([[0, 0, 0, 4, 0]]), 7, 1.0)
    strict, lenient = (pooling.job_check(job, Options(), peer) for peer in ("", "mnn"))
    y = rp.roi_pool(x, job.rois, 7)
    y[..., -1] = 5
    assert lenient(y)
    assert not strict(y)
    y[..., -1] = 6
    assert not lenient(y)


def test_figures_use_the_strongest_peer():
    figures = [
        Figure("faster", ("p", "q")),
        Figure("slower", ("ours",), "q", cases=("one",)),
        Figure("absent", ("r",)),
    ]
    table = Table("suite", "title", {"one": None, "two": None}, figures)
    rows = {"one": {"ours": 1, "p": 2, "q": 5}, "two": {"ours": 2, "p": 40, "q": 16}}
    lines = report.render(report.summarise(table, rows)).splitlines()
    assert lines[2].split() == ["one", "1,000", "2,000", "5,000", "2.00", "0.200"]
    assert lines[4:] == [
        "  [a] faster: geometric mean 4.00, from 2.00 to 8.00",
        "  [b] slower: 0.200",
    ]


def test_the_tables_of_a_suite_are_reported_together(capsys):
    def table(suite, title):
        return Table(suite, title, {"case": lambda _: []}, [], lambda *_: {"ours": 1.0})

    tables = [table("a", "first"), table("b", "third"), table("c", "unasked"), table("a", "second")]
    parser = runner.make_parser(tables, ["a", "b"], [])
    assert runner.run(parser, ["--json"], tables, frozenset()) == 0
    reported = json.loads(capsys.readouterr().out)["tables"]
    assert [each["title"] for each in reported] == ["first", "second", "third"]


@pytest.mark.parametrize("argv", [["--workloads", "vgg19"], ["--suites", "pool"], ["--peers", "x"]])
def test_unknown_names_are_refused(argv, capsys):
    with pytest.raises(SystemExit, match="2"):
        _bench.main(argv)
    assert argv[1] in capsys.readouterr().err


def test_workloads_do_not_drift():
    _, rois = workloads.pooling(workloads.SHAPES["edge"])
    boxes, _ = workloads.detections(100)
    rounded = np.rint(np.append(rois, boxes)).astype("<i4")
    assert hashlib.sha256(rounded.tobytes()).hexdigest()[:16] == "e9ee1316cbb56a1f"
