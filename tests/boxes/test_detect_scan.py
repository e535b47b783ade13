"""The scan finds every score that passes, in any type and with any strides, and no other."""

import signal

import numpy as np
import pytest
from reference import detection
from support.cases import on_every_backend
from support.checks import assert_close, peak_allocation
from support.memory import drop_scratch, guarded, run_with_guarded_scratch, scratch_needed

import roipool_native as rp

pytestmark = pytest.mark.filterwarnings("error")
TYPES = ["float32", "float64", "float16", "uint8", "int8", "uint16", "int16"]
LAYOUTS = {
    "rows": lambda a: a,
    "planes": np.asfortranarray,
    "rows_with_gaps": lambda a: np.hstack([a[:, :3], a])[:, -a.shape[1] :],
    "planes_with_gaps": lambda a: np.asfortranarray(np.vstack([a, a[:3]]))[: len(a)],
    "reversed": lambda a: np.flip(np.flip(a).copy()),
}


def stored(values, dtype):
    """Return values from -12 to 12 in a type, with their quant."""
    if np.dtype(dtype).kind == "f":
        return values.astype(dtype), None
    limits = np.iinfo(dtype)
    scale, zero = 24 / (limits.max - limits.min), (limits.min + limits.max) // 2 + 5
    return np.rint(values / scale + zero).clip(limits.min, limits.max).astype(dtype), (scale, zero)


def sparse_logits(rng, anchors, classes):
    """Return logits of which few are high, the first and the last among them."""
    logits = rng.normal(-7, 1, (anchors, classes))
    logits.flat[rng.integers(0, logits.size, 30)] = rng.uniform(-2, 4, 30)
    logits.flat[[0, -1]] = 3
    return logits


def select(scores, threshold, **options):
    boxes = np.broadcast_to(np.float32([0, 0, 1, 1]), (len(scores), 4))
    options = {"activation": None, "background": None, **options}
    return rp.detect(boxes, scores, score_threshold=threshold, iou_threshold=None, **options)


def runner(scores, threshold, scores_quant=None, pre_nms_top_k=None, **options):
    values = detection.real_values(scores, scores_quant)
    expected = [part[:pre_nms_top_k] for part in detection.candidates(values, threshold, **options)]
    options.update(scores_quant=scores_quant, pre_nms_top_k=pre_nms_top_k)

    def run():
        found = select(scores, threshold, **options)
        note = f"{scores.shape} {scores.strides} {threshold} {options}"
        with np.errstate(over="ignore"):
            np.testing.assert_allclose(
                found.scores, expected[2].astype("f4"), 2e-6, 1e-37, True, note
            )
        order = their_order = slice(None)
        if options.get("activation") == "softmax":  # equal scores may be rounded apart
            order, their_order = np.lexsort(found[2:]), np.lexsort(expected[1::-1])
        assert_close(found.anchors[order], expected[0][their_order], note=note)
        assert_close(found.classes[order], expected[1][their_order], note=note)

    return run


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_types_layouts_and_sizes(rng, dtype, layout):
    for anchors, classes in (1, 1), (700, 1), (131, 2), (67, 9), (19, 21), (83, 80), (3, 135):
        scores, quant = stored(sparse_logits(rng, anchors, classes), dtype)
        activation = rng.choice([None, "sigmoid", "softmax"][: 2 + (classes > 1)])
        options = {"activation": activation, "multi_label": rng.random() < 0.5}
        if classes > 1:
            options["background"] = rng.choice([None, 0, classes // 2, classes - 1])
        threshold = rng.choice([0.3, 0.8] if activation else [-1.5, 0, 0.7])
        on_every_backend(runner(LAYOUTS[layout](scores), threshold, quant, **options))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(4200, 17), (2, 33000)])
def test_tables_of_several_tiles(rng, order, shape):
    scores, quant = stored(np.asarray(sparse_logits(rng, *shape), order=order), "int8")
    for multi_label in False, True:
        on_every_backend(runner(scores, -1, quant, multi_label=multi_label))


@pytest.mark.parametrize("dtype", TYPES[:3])
@pytest.mark.parametrize("order", "CF")
def test_special_values_at_every_kind_of_threshold(rng, dtype, order):
    limits = np.finfo(dtype)
    tiny = np.nextafter(limits.dtype.type(0), limits.dtype.type(1))
    special = np.array([0, tiny, limits.tiny, 1, 1 + limits.eps, limits.max, np.inf, np.nan], dtype)
    scores = np.asarray(rng.choice(np.r_[special, -special], (37, 35)), order=order)
    for threshold in 0, -0.0, float(tiny), -float(tiny), 1, -1, np.inf, -np.inf:
        on_every_backend(runner(scores, threshold, multi_label=threshold < 0))


@pytest.mark.parametrize("dtype", ["float32", "float64", "uint8"])
@pytest.mark.parametrize("trend", [-1, 0, 1])
@pytest.mark.parametrize("activation", [None, "sigmoid"])
def test_the_best_few_of_many_that_rise_fall_or_tie(rng, dtype, trend, activation):
    values = trend * np.linspace(-9, 9, 6600).reshape(-1, 3) + rng.integers(0, 3, (2200, 3)) * 1e-12
    scores, quant = stored(values, dtype)
    for top_k, layout in (1, "rows"), (700, "planes"):
        run = runner(LAYOUTS[layout](scores), -np.inf, quant, top_k, activation=activation)
        run()


@pytest.mark.parametrize("dtype", ["float32", "int8"])
@pytest.mark.parametrize("order", "CF")
def test_the_best_class_where_nearly_all_scores_pass(rng, dtype, order):
    scores, quant = stored(np.asarray(rng.uniform(-1, 11, (2100, 45)), order=order), dtype)
    if quant is None:
        scores[::3, :20], scores[::7], scores[1::7, 17] = np.nan, np.nan, np.nan
    runner(scores, 0, quant, multi_label=False, background=30)()


@pytest.mark.parametrize("top_k", [None, 33000])
def test_more_candidates_than_the_first_scan_has_room_for(rng, top_k):
    runner(rng.random((900, 80), np.float32), 0.01, pre_nms_top_k=top_k)()


@pytest.mark.exhaustive
@pytest.mark.parametrize("levels", [1, 3, 10**6])
def test_a_list_too_long_to_sort_at_once(rng, levels):
    scores = np.float32(1 + rng.integers(0, levels, (600, 1000)) / levels)
    found = select(np.asfortranarray(scores), 0)
    assert_close(found.anchors * 1000 + found.classes, np.argsort(-scores, None, "stable"))


def test_a_softmax_that_is_not_a_number_gives_no_candidate(backend):
    logits = np.float32([[0, 5, np.nan], [np.nan, 5, 0], [0, np.inf, 0], [-np.inf, 5, -np.inf]])
    for background in 0, None:
        found = select(logits, 0.1, activation="softmax", background=background)
        assert (found.anchors.tolist(), found.scores.tolist()) == ([3], [1])


@pytest.mark.parametrize("end", ["first", "last"])
@pytest.mark.parametrize("dtype", TYPES)
def test_between_guard_pages(rng, end, dtype):
    softmax = {"activation": "softmax", "background": 0}
    for shape, options in ((67, 1), {}), ((37, 21), softmax), ((67, 67), {"background": 66}):
        scores, quant = stored(sparse_logits(rng, *shape), dtype)
        for placed in guarded(scores, end), guarded(scores.T, end).T:
            run = runner(placed, 0.4, quant, **options)
            on_every_backend(lambda run=run: run_with_guarded_scratch(run, end))


@pytest.mark.process
@pytest.mark.parametrize(
    "options", [{"pre_nms_top_k": 1000}, {"multi_label": False}, {"max_detections": 100}]
)
def test_memory_follows_what_can_be_returned(rng, options):
    scores = rng.random((2100, 600), np.float32)
    drop_scratch()
    assert peak_allocation(lambda: select(scores, 0, **options)) < 3_000_000


@pytest.mark.process
def test_a_large_selection_leaves_no_large_scratch(rng):
    scores = rng.random((1200, 600), np.float32)
    assert scratch_needed(lambda: select(scores, 0)) < 16_000_000


@pytest.mark.process
@pytest.mark.parametrize(("activation", "threshold"), [(None, 0.9), ("softmax", 0.9), (None, 0)])
def test_a_signal_ends_a_long_selection(activation, threshold):
    """There are two billion scores, which would take many seconds."""
    scores, ticks = np.broadcast_to(np.int8(5), (1_000_000, 2000)), []

    def tick(*_):
        ticks.append(None)
        if len(ticks) == 3:  # a call that only looked for signals at its end would see one
            raise KeyboardInterrupt

    previous = signal.signal(signal.SIGALRM, tick)
    signal.setitimer(signal.ITIMER_REAL, 0.02, 0.01)
    try:
        with pytest.raises(KeyboardInterrupt):
            select(scores, threshold, activation=activation, scores_quant=(0.1, 0))
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
