"""The kernel window API."""

import copy
import dataclasses
import gc
import itertools
import pickle
import weakref

import numpy as np
import pytest
from support.cases import KERNELS, Case, small_case
from support.checks import assert_close, poisoned, refused, untouched
from support.inputs import DTYPES, random_map
from support.layouts import to_nchw
from support.views import VIEWS
from support.windows import check_window

import roipool_native as rp

both_kernels = pytest.mark.parametrize("op", KERNELS)


def parts(case):
    """Return the kernel type of `case` and valid arguments for `configure`."""
    kernel_type, info_type = KERNELS[case.op]
    out = case.empty_output("NCHW", "NCHW")
    return kernel_type, {
        "x": case.x,
        "rois": case.rois,
        "out": out,
        "info": info_type(**case.params),
    }


def configured(kernel_type, arguments):
    kernel = kernel_type()
    kernel.configure(**arguments)
    return kernel


@both_kernels
def test_configure_then_run(rng, backend, op):
    case = small_case(rng, op)
    kernel_type, arguments = parts(case)
    kernel_type.validate(**arguments)
    kernel = configured(kernel_type, arguments)
    assert kernel.window == rp.Window(rois=range(14), channels=range(19))
    assert untouched(arguments["out"])
    kernel.run()
    case.verify(arguments["out"])


@both_kernels
def test_blocked_window_counts_the_padding(rng, op):
    assert small_case(rng, op).configured(8)[0].window.channels == range(24)


@both_kernels
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    ("channels", "layout", "out_layout"),
    [
        (48, "NCHW", "NCHW"),
        (48, "NHWC", "NHWC"),
        (48, 8, 3),
        (48, "NCHW", 16),
        (3, "NHWC", "NHWC"),
        (4, "NHWC", "NCHW"),
    ],
)
def test_run_writes_exactly_its_window(rng, backend, op, dtype, channels, layout, out_layout):
    case = small_case(rng, op, dtype, channels)
    for argmax in [False, True] if op == "roi_pool" else [False]:
        kernel, *outputs = case.configured(layout, out_layout, argmax=argmax)
        for _ in range(2):
            ends = (sorted(rng.choice(n + 1, 2, replace=False).tolist()) for n in (14, channels))
            window = rp.Window(rois=range(*next(ends)), channels=range(*next(ends)))
            check_window(case, kernel, window, out_layout, *outputs)


@both_kernels
@pytest.mark.parametrize("layout", ["NCHW", "NHWC", 8])
def test_any_tiling_in_any_order_gives_the_same_output(rng, backend, op, layout):
    case = small_case(rng, op, channels=40, count=60)
    kernel, out, _ = case.configured(layout)
    kernel.run()
    case.verify(out, layout)
    whole = out.copy()
    for by_rois, by_channels in [(5, 1), (1, 40), (3, 3), (68, 1)]:
        out[...] = poisoned(1)
        bands = kernel.window.split(by_rois, dim="rois")
        tiles = [tile for band in bands for tile in band.split(by_channels, dim="channels")]
        for index in rng.permutation(len(tiles)).tolist():
            kernel.run(tiles[index], rp.ThreadInfo(thread_id=index, num_threads=len(tiles)))
        assert_close(out, whole, case.expected[1])


@pytest.mark.parametrize(("dim", "other"), [("rois", "channels"), ("channels", "rois")])
def test_split_tiles_the_window(dim, other):
    for length, count in itertools.product([0, 1, 2, 7, 33, 100], [1, 2, 3, 4, 200]):
        window = rp.Window(**{dim: range(5, 5 + length), other: range(2, 9)})
        pieces = window.split(count, dim=dim)
        assert len(pieces) <= count
        assert all(getattr(piece, dim) and getattr(piece, other) == range(2, 9) for piece in pieces)
        assert [i for piece in pieces for i in getattr(piece, dim)] == list(getattr(window, dim))
    assert len(rp.Window(rois=range(256), channels=range(256)).split(4, dim=dim)) == 4


def test_split_refusals():
    window = rp.Window(rois=range(4), channels=range(4))
    with refused(ValueError, "0"):
        window.split(0, dim="rois")
    with refused(ValueError, "dim.*rows"):
        window.split(2, dim="rows")


@both_kernels
@pytest.mark.parametrize(
    ("rois", "channels"),
    [
        (range(15), range(19)),
        (range(-1, 3), range(19)),
        (range(14), range(20)),
        (range(14), range(-2, 3)),
        (range(0, 14, 2), range(19)),
        (range(14), range(18, -1, -1)),
        (range(2**32, 2**32 + 1), range(19)),
        (range(2**70), range(19)),
    ],
)
def test_window_outside_the_kernel(rng, op, rois, channels):
    kernel, out, _ = small_case(rng, op).configured()
    with refused(ValueError, "(?i)window", out):
        kernel.run(rp.Window(rois=rois, channels=channels))
    with refused(ValueError, "(?i)window", out):
        rp.schedule(kernel, 2, window=rp.Window(rois=rois, channels=channels))


@both_kernels
def test_empty_windows_write_nothing(rng, backend, op):
    kernel, out, _ = small_case(rng, op).configured()
    for rois, channels in [
        (range(0), range(19)),
        (range(14, 14), range(19)),
        (range(14), range(0)),
    ]:
        kernel.run(rp.Window(rois=rois, channels=channels))
        rp.schedule(kernel, 2, window=rp.Window(rois=rois, channels=channels))
    assert untouched(out)


@both_kernels
def test_run_refuses_other_things_as_window_and_thread_info(rng, op):
    kernel, out, _ = small_case(rng, op).configured()
    with refused(TypeError, "window", out):
        kernel.run(range(3))
    for thread_id, num_threads in [(0, 0), (-1, 2), (2, 2)]:
        with refused(ValueError, "thread", out):
            kernel.run(kernel.window, rp.ThreadInfo(thread_id=thread_id, num_threads=num_threads))


@both_kernels
@pytest.mark.parametrize("dtype", ["float32", "float64", "float16", "uint16", "int64"])
def test_camera_loop_refills_in_place(rng, backend, op, dtype):
    first = small_case(rng, op)
    kernel_type, arguments = parts(first)
    x, out = arguments["x"], arguments["out"]
    rois = arguments["rois"] = np.full((14, 5), 99, dtype)
    kernel = configured(kernel_type, arguments)
    for count in (14, 5):
        x[...] = random_map(rng, x.shape)
        rois[:count], rois[count:] = abs(rng.permutation(first.rois)[:count]), 99
        out[...] = poisoned(1)
        kernel.run(rp.Window(rois=range(count), channels=kernel.window.channels))
        Case(op, x, rois[:count], **first.params).verify(out[:count])
        assert untouched(out[count:])


@both_kernels
@pytest.mark.usefixtures("eager_threads")
def test_boxes_are_checked_by_the_window_that_holds_them(rng, op):
    case = small_case(rng, op)
    case.rois[11, 2] = np.nan
    kernel, out, _ = case.configured()
    with refused(ValueError, r"rois.*\b11\b.*nan", out):
        kernel.run(rp.Window(rois=range(8, 14), channels=range(19)))
    with refused(ValueError, r"rois.*\b11\b.*nan", out):
        rp.schedule(kernel, 4)
    rp.schedule(kernel, 4, window=rp.Window(rois=range(2, 11), channels=range(19)))
    Case(op, case.x, case.rois[2:11], **case.params).verify(out[2:11])
    assert untouched(out[:2])
    assert untouched(out[11:])


@both_kernels
@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("x", VIEWS["every_other"]),
        ("x", VIEWS["misaligned"]),
        ("x", VIEWS["byte_swapped"]),
        ("x", lambda x: x.astype(np.float64)),
        ("x", lambda x: x.tolist()),
        ("rois", lambda rois: rois.tolist()),
        ("rois", lambda rois: [rois[:7, 1:], rois[7:, 1:]]),
        ("rois", lambda rois: rois[:, :3]),
        ("out", lambda out: out[1:]),
        ("out", lambda out: out.view(np.int32)),
        ("out", VIEWS["read_only"]),
        ("out", VIEWS["every_other"]),
        ("out", lambda out: None),
        ("info", lambda info: None),
    ],
)
def test_validate_raises_what_configure_would(rng, op, name, spoil):
    kernel_type, arguments = parts(small_case(rng, op, channels=2))
    arguments[name] = spoil(arguments[name])
    with pytest.raises((TypeError, ValueError), match=rf"\b{name}\b") as validated:
        kernel_type.validate(**arguments)
    with pytest.raises(validated.type) as attempted:
        configured(kernel_type, arguments)
    assert str(attempted.value) == str(validated.value)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda out: poisoned(out.shape, np.int64),
        lambda out: poisoned(out[1:].shape, np.int32),
        lambda out: out.view(np.int32),
        lambda out: VIEWS["read_only"](poisoned(out.shape, np.int32)),
        lambda out: VIEWS["reversed"](poisoned(out.shape, np.int32)),
    ],
)
def test_bad_argmax_buffer(rng, spoil):
    kernel_type, arguments = parts(small_case(rng, "roi_pool"))
    with refused((TypeError, ValueError), "argmax"):
        kernel_type.validate(**arguments, argmax=spoil(arguments["out"]))


def test_info_of_the_other_kernel_is_refused(rng):
    _, arguments = parts(small_case(rng, "roi_align"))
    with refused(TypeError, "info"):
        rp.ROIPoolingKernel.validate(**arguments)


@both_kernels
@pytest.mark.parametrize("view", ["channels_last", "read_only"])
def test_dense_views_are_kept_not_copied(rng, backend, op, view):
    case = small_case(rng, op)
    kernel_type, arguments = parts(case)
    memory = np.zeros_like(VIEWS[view](case.x))
    x = memory if view == "channels_last" else VIEWS[view](memory)
    kernel = configured(kernel_type, arguments | {"x": x})
    memory[...] = case.x
    kernel.run()
    case.verify(arguments["out"])


@both_kernels
def test_kernel_keeps_its_arrays_alive_and_then_lets_go(rng, op):
    case = small_case(rng, op)
    kernel_type, arguments = parts(case)
    arrays = {name: arguments.pop(name).copy() for name in ("x", "rois", "out")}
    kernel = configured(kernel_type, arguments | arrays)
    alive = {name: weakref.ref(array) for name, array in arrays.items()}
    arrays.clear()
    gc.collect(0)
    assert all(array() is not None for array in alive.values())
    kernel.run()
    case.verify(alive["out"]())
    del kernel
    gc.collect(1)
    assert all(array() is None for array in alive.values())


@both_kernels
def test_reconfiguring(rng, op):
    kernel, first_out, _ = small_case(rng, op).configured()
    case = small_case(rng, op, "uint8", channels=5, count=2)
    _, arguments = parts(case)
    kernel.configure(**arguments)
    with refused(ValueError, "out"):
        kernel.configure(**arguments | {"out": arguments["out"][1:]})
    assert kernel.window == rp.Window(rois=range(10), channels=range(5))
    kernel.run()
    case.verify(arguments["out"])
    assert untouched(first_out)


@both_kernels
def test_kernel_keeps_the_backend_that_it_was_configured_with(rng, backend, op):
    case = small_case(rng, op)
    kernel, out, _ = case.configured("NHWC")
    for other in rp.available_backends():
        with rp.use_backend(other):
            kernel.run()
            assert backend in kernel.name
        case.verify(to_nchw(out, "NHWC"))


@both_kernels
def test_unconfigured_kernel(op):
    kernel = KERNELS[op][0]()
    for use in (kernel.run, lambda: rp.schedule(kernel), lambda: kernel.window):
        with refused(RuntimeError, "configure"):
            use()


@both_kernels
@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, pickle.dumps])
def test_kernels_cannot_be_copied(rng, op, duplicate):
    with pytest.raises(TypeError):
        duplicate(small_case(rng, op).configured()[0])


@both_kernels
def test_info_is_a_frozen_keyword_only_value(rng, op):
    info_type, params = KERNELS[op][1], small_case(rng, op).params
    info = info_type(**params)
    assert {info} == {info_type(**params), pickle.loads(pickle.dumps(info))}
    with pytest.raises(dataclasses.FrozenInstanceError):
        info.spatial_scale = 2
    with pytest.raises(TypeError):
        info_type(params.pop("output_size"), **params)


def test_pooling_info_has_no_default_mode():
    with refused(TypeError, "mode"):
        rp.ROIPoolingInfo(output_size=(7, 7), spatial_scale=1 / 16)
