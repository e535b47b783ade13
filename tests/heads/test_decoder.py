"""Every export against the NumPy reference, and the rules of selection."""

import sys
import threading
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from support.cases import BACKENDS
from support.heads import DTYPES, EXPORTS, assert_objects, assert_same, make_scene
from support.memory import shifted

import roipool_native as rp

each_export = pytest.mark.parametrize("export", EXPORTS.values(), ids=EXPORTS)


def agree(scene, placement=None, hints=(), **keywords):
    """Hold every backend to the reference, and return how many objects there are."""
    decoder = scene.decoder(**dict(hints), **keywords)
    expected = scene.expected(placement=placement, **keywords)
    for backend in BACKENDS:
        with rp.use_backend(backend):
            assert_objects(decoder(scene.outputs, placement), expected)
    return len(expected["scores"])


def agree_at_random(export, rng):
    size = tuple(rng.integers(33, 100, 2).tolist())
    layout, classes = rng.choice(["NCHW", "NHWC"]), int(rng.choice([1, 3, 17, 64]))
    # One byte cannot hold both pixels and probabilities.
    packed = export.rules.boxes in ("cxcywh", "xyxy") and not export.rules.normalized
    dtypes = [dtype for dtype in DTYPES if np.dtype(dtype).itemsize > packed]
    scene = make_scene(rng, export, size, classes, dtypes, layout).shuffled(rng)
    align = rng.choice(["center", "top_left", "stretch"])
    return agree(
        scene,
        rp.Placement(rng.integers(20, 160, 2), size, align) if rng.random() < 0.7 else None,
        {"roles": scene.roles, "layout": layout, "num_classes": classes},
        multi_label=rng.random() < 0.5,
        class_agnostic=rng.random() < 0.3,
        clip=rng.random() < 0.5,
        max_detections=4 if rng.random() < 0.2 else None,
    )


@each_export
def test_export_needs_no_hints(export, rng):
    assert agree(make_scene(rng, export).shuffled(rng)) >= 3


@each_export
def test_any_size_type_layout_and_keywords(export, rng):
    assert agree_at_random(export, rng) > 0


@pytest.mark.exhaustive
@each_export
def test_many_sizes_types_layouts_and_keywords(export, rng):
    assert sum(agree_at_random(export, rng) for _ in range(4)) > 0


@pytest.mark.parametrize("name", ["yolov8_maps", "pose_bare", "obb_joined", "segment_maps", "detr"])
def test_nothing_found(name, rng):
    assert agree(make_scene(rng, EXPORTS[name], firing=0)) == 0


def test_free_outputs_of_no_rows(backend):
    objects = rp.Decoder("yolo26", 640, score_threshold=0.1)(np.empty((1, 0, 6), np.float32))
    assert objects.boxes.shape == (0, 4)


@pytest.mark.parametrize(
    "name", ["yolov5_maps", "yolov8_maps", "yolox_joined", "obb_maps", "yunet", "detr", "pose_maps"]
)
def test_nan_is_never_a_score_or_a_box(name, rng):
    def spoil(values):
        for part in "bosx":
            table = values[part]
            table[rng.random(table.shape) < 0.15 / max(table.shape[1], 1)] = np.nan

    assert agree(make_scene(rng, EXPORTS[name], firing=30, edit=spoil)) > 0


@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
@pytest.mark.parametrize("dtype", DTYPES)
def test_masks_from_every_type(dtype, layout, rng):
    export = replace(EXPORTS["segment_maps"], extras=32 if layout == "NCHW" else 16)
    scene = make_scene(rng, export, (72, 108), dtypes=[dtype], layout=layout, firing=4)
    assert agree(scene) > 0


@pytest.mark.parametrize("frame", [(9, 14), (40, 44), (41, 49), (150, 330)])
def test_masks_that_shrink_or_grow(frame, rng):
    export = replace(EXPORTS["segment_maps"], extras=7)
    scene = make_scene(rng, export, (72, 108), dtypes=[np.int8], firing=4)
    assert agree(scene, rp.Placement(frame, (72, 108))) > 0


def test_masks_of_boxes_far_past_the_frame(backend):
    boxes = [[-1e30, -1e30, 1e30, 1e30], [1e9, 0, 2e9, 9], [30, 30, 20, 20], [3, 4.5, 7, 8.5]]
    rows = np.float32([[*box, 0.9, 0, 1] for box in boxes])
    decoder = rp.Decoder("yolo26", 64, task="segment", score_threshold=0.5)
    masks = decoder([rows, np.ones((1, 16, 16), np.float32)]).masks
    assert [patch.shape for patch in masks.patches] == [(64, 64), (0, 0), (0, 0), (4, 4)]
    assert masks.corners[3].tolist() == [3, 5]
    assert all(patch.all() and patch.flags.owndata for patch in masks.patches)


def test_bins_whose_exponentials_would_overflow(rng):
    def widen(values):
        values["b"] *= 40

    for dtype in np.int8, np.float32:
        assert agree(make_scene(rng, EXPORTS["yolov8_maps"], dtypes=[dtype], edit=widen)) > 0


VIEWS = {
    "padded": lambda a: np.pad(a, [(0, 3)] * a.ndim)[tuple(map(slice, a.shape))],
    "reversed": lambda a: np.flip(np.flip(a).copy()),
    "fortran": np.asfortranarray,
    "unaligned": lambda a: shifted(a, 1),
    "byte-swapped": lambda a: a.astype(a.dtype.newbyteorder()),
    "no batch axis": lambda a: a[0],
    "more axes": lambda a: a[None, None],
    "buffer": memoryview,
}


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
@pytest.mark.parametrize("name", ["yolov5_maps", "segment_maps", "pose_bare"])
def test_views_give_the_same(name, view, rng, backend):
    scene = make_scene(rng, EXPORTS[name], dtypes=[np.int16, np.uint8], firing=5)
    decoder = scene.decoder()
    assert_same(decoder([view(output) for output in scene.outputs]), decoder(scene.outputs))


@pytest.mark.parametrize("name", ["yolov5_joined", "yolov8_cut", "picodet", "retinaface"])
def test_transposed_tables(name, rng):
    scene = make_scene(rng, EXPORTS[name])
    transposed = [output.transpose(0, 2, 1).copy() for output in scene.outputs]
    assert_same(scene.decoder()(transposed), scene.decoder()(scene.outputs))


def joined(*anchors):
    """A YOLOv8 output for 32 px from (anchor, box, scores)."""
    output = np.zeros((1, 7, 21), np.float32)
    for anchor, box, scores in anchors:
        output[0, :, anchor] = *box, *scores
    return output


def decode(output, **keywords):
    keywords = {"score_threshold": 0.3, "iou_threshold": 0.5, **keywords}
    objects = rp.Decoder("yolov8", 32, **keywords)(output)
    return list(zip(objects.anchors.tolist(), objects.classes.tolist()))


def test_ties_go_by_anchor_and_then_class(backend):
    output = joined((9, (5, 5, 4, 4), (0.5, 0.5, 0.6)), (2, (20, 20, 4, 4), (0, 0.5, 0.5)))
    assert decode(output) == [(9, 2), (2, 1)]
    assert decode(output, multi_label=True) == [(9, 2), (2, 1), (2, 2), (9, 0), (9, 1)]
    assert decode(output, multi_label=True, class_agnostic=True) == [(9, 2), (2, 1)]
    assert decode(output, max_detections=0) == []


def test_a_score_must_exceed_the_threshold_as_a_float32(backend):
    just_above = np.nextafter(np.float32(0.3), np.float32(1))
    output = joined((0, (5, 5, 4, 4), (0.3, 0, 0)), (1, (20, 20, 4, 4), (just_above, 0, 0)))
    assert decode(output) == [(1, 0)]


def test_a_box_that_is_not_finite_takes_no_place(backend):
    output = joined((0, (5, 5, np.inf, 4), (0.9, 0, 0)), (1, (20, 20, 4, 4), (0.5, 0, 0)))
    assert decode(output, max_detections=1) == [(1, 0)]


def test_suppression_comes_before_clipping(backend):
    output = joined((0, (32, 8, 8, 8), (0.9, 0, 0)), (1, (48, 8, 40, 8), (0.5, 0, 0)))
    assert decode(output, clip=True) == [(0, 0), (1, 0)]


def test_rows_name_any_class(backend):
    labels = [2.6, 3.4, 1e6, -1, np.nan, 1e30]
    rows = np.float32([[0, 0, 9, 9, 0.9, label] for label in labels])
    for iou_threshold, classes in (None, [3, 3, 10**6, -1]), (0.5, [3, 10**6, -1]):
        decoder = rp.Decoder("yolov10", 64, score_threshold=0.5, iou_threshold=iou_threshold)
        assert decoder(rows).classes.tolist() == classes


def test_nothing_caps_the_results_by_default(backend):
    rows = np.tile(np.float32([0, 0, 9, 9, 0.9, 0]), (20000, 1))
    assert len(rp.Decoder("yolov10", 64, score_threshold=0.5)(rows)) == 20000


def test_probiou_lets_removed_boxes_suppress(backend):
    rows = np.float32([[50 + 8 * i, 50, 40, 20, 0.9 - i / 10, 0, 0] for i in range(3)])
    keywords = {"task": "obb", "score_threshold": 0.5, "iou_threshold": 0.6}
    assert rp.Decoder("yolo26", 128, **keywords)(rows).anchors.tolist() == [0]
    polygon = rp.Decoder("yolo26", 128, rotated_nms="polygon", **keywords)
    assert polygon(rows).anchors.tolist() == [0, 2]


def test_a_stretch_turns_a_rotated_box(backend):
    rows = np.float32([[32, 16, 10, 4, 0.9, 0, np.pi / 4 + 2 * np.pi]])
    decoder = rp.Decoder("yolo26", 64, task="obb", score_threshold=0.5)
    objects = decoder(rows, rp.Placement((64, 192), 64, "stretch"))
    want = [96, 16, 10 * 5**0.5, 4 * 5**0.5, np.arctan(1 / 3) + 2 * np.pi]
    np.testing.assert_allclose(objects.rotated_boxes, [want], rtol=1e-6)


def test_outputs_are_neither_changed_nor_kept(rng):
    scene = make_scene(rng, EXPORTS["segment_maps"])
    copies = [output.copy() for output in scene.outputs]
    counts = list(map(sys.getrefcount, scene.outputs))
    decoder = scene.decoder()
    objects = decoder(scene.outputs)
    assert list(map(sys.getrefcount, scene.outputs)) == counts
    assert all(map(np.array_equal, copies, scene.outputs))
    arrays = [objects.boxes, objects.scores, objects.classes, objects.anchors]
    assert all(array.flags.owndata for array in [*arrays, *objects.masks.patches])


@pytest.mark.process
def test_outputs_are_not_copied():
    outputs = [np.zeros((1, c, n, n + 8), np.int8)[..., :n] for n in (80, 40, 20) for c in (64, 80)]
    decoder = rp.Decoder("yolov8", 640, score_threshold=0.3, iou_threshold=0.5, quants=[(1, 0)] * 6)
    decoder(outputs)
    tracemalloc.start()
    decoder(outputs)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < outputs[-1].size


@pytest.mark.concurrency
def test_threads_share_a_decoder(rng):
    scenes = [
        make_scene(rng, EXPORTS[name], firing=4)
        for name in ("segment_maps", "segment_joined", "segment_bare", "segment_maps")
    ]
    decoder, barrier = scenes[0].decoder(quants=None), threading.Barrier(len(scenes))
    results = [[] for _ in scenes]

    def work(scene, found):
        barrier.wait()
        found.extend(decoder(scene.outputs) for _ in range(10))

    threads = [threading.Thread(target=work, args=pair) for pair in zip(scenes, results)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    for scene, found in zip(scenes, results):
        assert len(found) == 10
        alone = scene.decoder()(scene.outputs)
        for objects in found:
            assert_same(objects, alone)
