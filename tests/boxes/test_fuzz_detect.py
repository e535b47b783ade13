"""`detect` on drawn shapes, types, views and keywords, against the reference."""

import numpy as np
from hypothesis import strategies as st
from support.cases import on_every_backend
from support.detections import detect_runner, stored_outputs
from support.fuzz import choice, ends, explore, generators, views
from support.inputs import DTYPES, FLOATS
from support.memory import run_with_guarded_scratch


def detection(draw):
    rng, classes, dtype = draw(generators), draw(st.integers(2, 90)), draw(choice(DTYPES))
    (deltas, scores, priors), options = stored_outputs(
        rng, draw(st.integers(1, 150)), classes, dtype
    )
    if dtype in FLOATS:
        for value in draw(st.lists(choice([np.nan, np.inf, -np.inf, 6e4]), max_size=2)):
            deltas[rng.integers(len(deltas)), rng.integers(2)] = value
        for value in draw(st.lists(choice([np.nan, -np.inf]), max_size=2)):
            scores.flat[rng.integers(scores.size)] = value
    options.update(
        score_threshold=draw(choice([0.05, 0.31, 0.9, rng.uniform(0.1, 1, classes)])),
        iou_threshold=draw(choice([0, 0.31, 0.62, None])),
        activation=draw(choice([None, "sigmoid"])),
        background=draw(st.none() | st.integers(0, classes - 1)),
        multi_label=draw(st.booleans()),
        class_agnostic=draw(st.booleans()),
        max_detections=draw(st.none() | st.integers(0, 30)),
        pre_nms_top_k=draw(st.none() | st.integers(1, 100)),
        merge=draw(choice(["hard", "weighted"])),
        delta_order=draw(choice(["xy", "yx"])),
        clip=draw(st.booleans()),
        min_size=draw(choice([0, 0.1])),
    )
    run = detect_runner(*(draw(views)(array) for array in (deltas, scores, priors)), **options)
    end = draw(ends)
    on_every_backend(lambda: run_with_guarded_scratch(run, end))


def test_detect():
    explore(detection)
