"""Widely different jobs, so that every route that the engine picks by cost is taken."""

import functools
from typing import NamedTuple

import numpy as np
import pytest
import reference
from support.cases import Case, on_every_backend, small_case
from support.checks import POISON, assert_close
from support.inputs import BYTES, DTYPES, random_map, random_rois
from support.layouts import PLAIN, shape_in, to_layout
from support.memory import guarded, run_with_guarded_scratch, shifted

import roipool_native as rp


class Scene(NamedTuple):
    shape: tuple
    boxes: int
    sides: tuple
    bins: tuple
    sampling_ratio: int
    quick: bool = False


SCENES = {
    "far_apart": Scene((2, 21, 60, 70), 3, (2, 6), (3, 3), 2, quick=True),
    "crowded": Scene((1, 35, 19, 23), 200, (3, 19), (3, 4), 2, quick=True),
    "crowded_small_bins": Scene((1, 17, 14, 15), 120, (1, 9), (7, 7), -1),
    "crowded_large_bins": Scene((1, 9, 45, 47), 100, (16, 45), (2, 3), -1),
    "many_channels": Scene((1, 259, 10, 13), 20, (2, 12), (2, 3), 2),
    "tall_map": Scene((1, 18, 200, 272), 300, (4, 24), (3, 3), 2, quick=True),
    "tall_map_of_two_images": Scene((2, 37, 200, 64), 150, (2, 30), (2, 2), -1),
    "wide_map": Scene((1, 6, 5, 9000), 20, (2, 9000), (2, 5), -1),
    "narrow_map": Scene((1, 6, 9000, 3), 20, (2, 9000), (5, 2), -1),
    "power_of_two_planes": Scene((1, 32, 64, 64), 30, (2, 40), (4, 4), 2),
    "huge_boxes": Scene((1, 6, 330, 330), 1, (320, 330), (3, 2), -1, quick=True),
    "huge_single_bin": Scene((1, 5, 400, 400), 1, (390, 400), (1, 1), -1),
    "huge_boxes_sparsely_sampled": Scene((1, 17, 330, 330), 1, (318, 330), (7, 7), 1),
    "bins_of_every_size": Scene((1, 7, 90, 97), 50, (1, 97), (2, 2), -1, quick=True),
    "densely_sampled": Scene((1, 5, 12, 12), 5, (1, 12), (2, 3), 1024),
    "thousands_of_boxes": Scene((3, 5, 12, 13), 4200, (1, 8), (1, 2), 1),
    "shuffled_batch": Scene((8, 13, 17, 15), 90, (1, 15), (3, 3), 2, quick=True),
    "mask_head": Scene((1, 10, 30, 33), 5, (2, 30), (28, 28), 2),
    "large_output": Scene((1, 5, 40, 50), 2, (10, 50), (112, 112), 1),
    "longest_row": Scene((1, 5, 6, 70), 2, (4, 70), (1, 4096), 2),
    "longest_column": Scene((1, 3, 70, 6), 2, (4, 70), (4096, 1), -1),
    "grey_image": Scene((2, 1, 60, 81), 9, (3, 80), (13, 19), 1, quick=True),
    "two_channel_image": Scene((1, 2, 41, 37), 60, (1, 40), (5, 7), 2),
    "colour_image": Scene((1, 3, 135, 240), 2, (30, 200), (112, 112), 1),
    "colour_thumbnails": Scene((2, 3, 90, 120), 9, (4, 120), (9, 11), -1, quick=True),
    "four_channel_image": Scene((1, 4, 64, 75), 7, (3, 70), (17, 15), 3, quick=True),
    "huge_boxes_on_an_image": Scene((1, 3, 330, 330), 1, (320, 330), (2, 5), -1),
}
QUANTS = {"int8": (0.25, 0), "uint8": (0.25, 128)}


def typed_cases(op, steps, rois, **params):
    """Yield the same job in every type. All four hold the same real values, so share one answer."""
    real = steps * np.float32(0.25)
    maps = {"float32": real, "float16": real.astype("f2"), "int8": steps}
    maps["uint8"] = steps.view(np.uint8) ^ np.uint8(128)
    answer = Case(op, real, rois, **params).answer
    for dtype in DTYPES:
        quant = {"input_quant": QUANTS[dtype]} if dtype in BYTES else {}
        case = Case(op, maps[dtype], rois, answer, **params, **quant)
        case.real_maps = [real]
        yield case


@pytest.mark.parametrize("op", ["roi_pool", "roi_align"])
@pytest.mark.parametrize(
    "scene",
    [
        pytest.param(scene, id=name, marks=() if scene.quick else pytest.mark.exhaustive)
        for name, scene in SCENES.items()
    ],
)
def test_scene(rng, op, scene):
    # Values from a bell curve: the maxima of large bins of uniform bytes would all be 127.
    curve = (random_map(rng, 1 << 16) * 20).clip(-128, 127).astype(np.int8)
    steps = curve[rng.integers(0, 1 << 16, scene.shape, np.uint16)]
    rois = random_rois(rng, scene.shape, scene.boxes, scene.sides)
    if op == "roi_pool":
        params = {"mode": "acl" if rng.random() < 0.3 else "caffe"}
    else:
        params = {"sampling_ratio": scene.sampling_ratio, "aligned": bool(rng.random() < 0.5)}

    for case in typed_cases(op, steps, rois, output_size=scene.bins, **params):
        end = rng.choice(["first", "last", "last"])
        place = functools.partial(guarded, end=end)
        one, other = rng.permutation(PLAIN).tolist()
        run = case.runner(one, place=place)
        if case.dtype in (np.float32, np.uint8):
            on_every_backend(functools.partial(run_with_guarded_scratch, run, end))
            case.check(other, place=place)
            continue
        on_every_backend(run)
        layout = other if case.dtype == np.int8 else [other, 8][rng.integers(2)]
        if op == "roi_pool":
            case.check(layout, one, place, return_argmax=True)
        else:
            widened = Case(op, case.x, rois, case.answer, **case.params, out_dtype=np.float32)
            widened.real_maps = case.real_maps
            widened.check(layout, one, place)
    if op == "roi_pool":
        floats = Case(op, case.real_maps[0], rois, case.answer, output_size=scene.bins, **params)
        floats.check(one, place=place, return_argmax=True)


@pytest.mark.exhaustive
@pytest.mark.parametrize("op", ["roi_pool", "roi_align"])
def test_every_bin_size_up_to_45_cells(rng, op):
    """Every box of a job has the same size here, as a loop with a fixed trip count would like."""
    x = random_map(rng, (1, 9, 48, 92))
    for side in range(1, 46):
        tall, wide = side, (side * 7) % 45 + 1
        origin = rng.integers(0, [93 - 2 * wide, 49 - tall], (4, 2))
        rois = np.column_stack([np.zeros(4), origin, origin + np.array([2 * wide, tall]) - 1])
        Case(op, x, rois, output_size=(1, 2)).check(PLAIN[side % 2])


@pytest.mark.exhaustive
@pytest.mark.parametrize("mode", ["caffe", "acl"])
@pytest.mark.parametrize("bins", [7, 11, 12, 13, 14, 29])
def test_bin_edges_for_every_box_length(mode, bins):
    """On a rising and a falling ramp, the maxima are the last and first cell of each bin."""
    ramp = np.arange(1, 311, dtype=np.float32)
    x = np.stack([ramp, -ramp]).reshape(1, 2, 1, -1)
    rois = np.array([(0, 2, 0, 2 + length, 0) for length in range(300)], np.float32)
    Case("roi_pool", x, rois, output_size=(1, bins), mode=mode).check()
    Case(
        "roi_pool", x.swapaxes(2, 3), rois[:, [0, 2, 1, 4, 3]], output_size=(bins, 1), mode=mode
    ).check()


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("op", "layout", "channels", "offsets"),
    [
        ("roi_pool", "NCHW", 64, (0, 4)),
        ("roi_pool", "NHWC", 64, (0, 16)),
        ("roi_align", "NCHW", 67, (36,)),
        ("roi_align", "NHWC", 67, (4,)),
    ],
)
def test_output_over_32_megabytes(rng, op, layout, channels, offsets):
    """Outputs this large are streamed or prefetched, which both care about alignment."""
    case = small_case(rng, op, channels=channels, size=(5, 6), count=3, output_size=7)
    repeats = (33 << 20) // case.answer[0].nbytes + 1
    x, rois = to_layout(case.x, layout), np.tile(case.rois, (repeats, 1))
    shape = shape_in(layout, (len(rois), channels, 7, 7))
    size = int(np.prod(shape)) * 4
    memory = shifted(np.empty(size + 192, np.uint8), 0)

    def check():
        for start in (64 + offset for offset in offsets):
            memory.fill(POISON)
            out = memory[start : start + size].view(np.float32).reshape(shape)
            getattr(rp, op)(x, rois, out=out, threads=1, **case.keywords(layout, layout))
            first = out[: len(case.rois)]
            case.verify(first, layout)
            rounds = out.reshape(repeats, -1)
            for extreme in (rounds.min(axis=0), rounds.max(axis=0)):
                assert_close(extreme, first.ravel(), case.expected[1])
            assert (memory[:start] == POISON).all()
            assert (memory[start + size :] == POISON).all()

    on_every_backend(check)


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("op", "dtype", "layout", "channels"),
    [
        ("roi_pool", "float32", "NCHW", 35),
        ("roi_pool", "float32", "NHWC", 144),
        ("roi_align", "float16", "NCHW", 35),
    ],
)
def test_outputs_that_every_backend_streams(rng, op, dtype, layout, channels):
    """With argmax, or narrowed from float32, a large output is never prefetched."""
    few = small_case(rng, op, dtype, channels, size=(5, 6), count=8, output_size=7)
    case = few.repeated(9 << 20)
    extra = {"return_argmax": True} if op == "roi_pool" else {}
    case.check(layout, place=functools.partial(shifted, offset=4), **extra)


@pytest.mark.parametrize(
    ("op", "dtype", "layout", "channels", "offset", "params"),
    [
        ("roi_pool", "float32", "NHWC", 144, 16, {}),
        ("roi_pool", "float32", "NCHW", 48, 60, {}),
        ("roi_pool", "float16", "NHWC", 96, 2, {}),
        ("roi_pool", "uint8", "NCHW", 192, 37, {}),
        ("roi_align", "float32", 8, 80, 4, {}),
        ("roi_align", "int8", "NHWC", 64, 48, {"out_dtype": np.float32}),
    ],
)
def test_streamed_cells_that_share_lines(rng, op, dtype, layout, channels, offset, params):
    """A channels-last output that starts within a line has two cells' channels in some lines."""
    few = small_case(rng, op, dtype, channels, size=(5, 6), count=8, output_size=(3, 5), **params)
    repeats = (4 << 20) // (few.answer[0].size * few.dtype.itemsize) + 1
    x, rois = to_layout(few.x, layout), np.tile(few.rois, (repeats, 1))
    shape = (len(rois), 3, 5, channels)
    size = int(np.prod(shape)) * few.dtype.itemsize

    def check():
        memory = shifted(np.full(size + 128, POISON, np.uint8), offset)
        out = memory[64:-64].view(few.dtype).reshape(shape)
        getattr(rp, op)(x, rois, out=out, threads=1, **few.keywords(layout, "NHWC"))
        few.verify(out[: len(few.rois)], "NHWC")
        assert out.tobytes() == out[: len(few.rois)].tobytes() * repeats
        assert (memory[:64] == POISON).all()
        assert (memory[-64:] == POISON).all()

    on_every_backend(check)


@pytest.mark.parametrize(
    ("dtype", "channels"), [("float32", 80), ("float16", 128), ("uint8", 256), ("int8", 128)]
)
def test_maxima_streamed_from_bins_of_every_size(rng, dtype, channels):
    """In a large channels-last output, nothing but the loop over a bin's cells writes its line."""
    few = small_case(rng, "roi_pool", dtype, channels, (17, 18), 40, output_size=2)
    few.params.pop("output_quant", None)
    repeats = (4 << 20) // (few.answer[0].size * few.dtype.itemsize) + 1
    x, rois = guarded(to_layout(few.x, "NHWC"), "last"), np.tile(few.rois, (repeats, 1))

    def check():
        out = guarded(np.empty((len(rois), 2, 2, channels), dtype), "last")
        rp.roi_pool(x, rois, out=out, threads=1, **few.keywords("NHWC", "NHWC"))
        few.verify(out[: len(few.rois)], "NHWC")
        assert out.tobytes() == out[: len(few.rois)].tobytes() * repeats

    on_every_backend(check)


def test_large_bins_do_not_drift(backend):
    """A running float32 sum over 160,000 equal samples would be off by far more than 1e-5."""
    x = np.full((1, 5, 400, 400), 0.7, np.float32)
    rois = np.array([[0, 0, 0, 400, 400]], np.float32)
    for op in ("roi_align", "ps_roi_align", "ps_roi_pool"):
        for channels in (1, 5):
            out = getattr(rp, op)(x[:, :channels], rois, 1)
            assert_close(out, np.full(out.shape, 0.7), 0.7e-5, note=op)
    assert_close(reference.roi_align(x[:, :1], rois, 1), np.full((1, 1, 1, 1), 0.7), 1e-7)
