"""The arrays of a kernel: those for one run, and objects whose memory moves."""

import weakref

import numpy as np
import pytest
from support.cases import KERNELS, Case, small_case
from support.checks import poisoned, refused, untouched
from support.foreign import OrtValue, Tensor
from support.layouts import PLAIN, to_layout
from support.views import VIEWS

import roipool_native as rp

pytestmark = pytest.mark.parametrize("op", KERNELS)
both_ways = pytest.mark.parametrize(
    "run",
    [
        lambda kernel, **given: kernel.run(**given),
        lambda kernel, **given: rp.schedule(kernel, 3, **given),
    ],
    ids=["run", "schedule"],
)


@both_ways
@pytest.mark.usefixtures("eager_threads")
def test_arrays_for_one_run(rng, op, run):
    first, second = small_case(rng, op), small_case(rng, op)
    kernel, out, _ = first.configured()
    other = poisoned(out.shape)
    run(kernel, x=VIEWS["channels_last"](second.x), rois=second.rois.astype("f8"), out=other)
    second.verify(other)
    assert untouched(out)
    run(kernel, x=OrtValue(second.x))
    Case(op, second.x, first.rois, **first.params).verify(out)
    run(kernel)
    first.verify(out)


@both_ways
@pytest.mark.usefixtures("eager_threads")
def test_an_array_for_one_run_is_not_kept(rng, op, run):
    """TFLite will not invoke while a view of one of its tensors lives."""
    case = small_case(rng, op)
    kernel, x = case.configured()[0], case.x.copy()
    alive = weakref.ref(x)
    run(kernel, x=x)
    del x
    assert alive() is None


@both_ways
@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("x", lambda x: x[:, :, 1:].copy()),
        ("x", lambda x: x.astype("f2")),
        ("x", VIEWS["reversed"]),
        ("x", lambda x: x.tolist()),
        ("rois", lambda rois: rois[1:]),
        ("rois", lambda rois: rois * np.nan),
        ("out", lambda out: out[1:]),
        ("out", lambda out: out.view("i4")),
        ("out", VIEWS["read_only"]),
    ],
)
def test_bad_array_for_one_run(rng, op, run, name, spoil):
    case = small_case(rng, op)
    kernel, out, _ = case.configured()
    arrays = {"x": case.x, "rois": case.rois, "out": out}
    with refused((TypeError, ValueError), rf"\b{name}\b", out):
        run(kernel, **{name: spoil(arrays[name])})


def test_an_output_for_one_run_may_not_overlap_the_configured_map(rng, op):
    case = small_case(rng, op)
    kernel, out, _ = case.configured()
    with refused(ValueError, "out overlaps x"):
        kernel.run(out=case.x.ravel()[: out.size].reshape(out.shape))


@both_ways
@pytest.mark.usefixtures("eager_threads")
def test_tensors_whose_memory_moves(rng, op, run):
    case = small_case(rng, op)
    kernel, out, argmax = case.configured(place=lambda a: Tensor(a.copy()), argmax=op == "roi_pool")
    x, rois = Tensor(case.x.copy()), Tensor(case.rois.copy())
    extra = [argmax] if argmax else []
    kernel.configure(x, rois, out, KERNELS[op][1](**case.params), *extra)
    abandoned = [tensor.share_memory_() for tensor in (x, rois, out, *extra)]
    run(kernel)
    case.verify(out.array, argmax=argmax and argmax.array)
    assert all(map(untouched, abandoned))
    out.array = out.array[1:]
    with refused(ValueError, "out must have shape"):
        run(kernel)


def test_a_kernel_keeps_the_owner_of_its_memory(rng, op):
    case = small_case(rng, op)
    kernel, out, _ = case.configured(place=OrtValue)
    kernel.run()
    case.verify(np.asarray(out))


@both_ways
@pytest.mark.usefixtures("eager_threads")
def test_a_window_has_all_the_channels_by_default(rng, op, run):
    case = small_case(rng, op)
    kernel, out, _ = case.configured()
    for window in rp.Window(range(9)).split(2):
        run(kernel, window=window)
    Case(op, case.x, case.rois[:9], **case.params).verify(out[:9])
    assert untouched(out[9:])
    with refused(ValueError, "channels"):
        rp.Window(range(9)).split(2, "channels")


@pytest.mark.parametrize(
    ("layout", "out_layout"), [PLAIN, PLAIN[::-1], (8, 8), (8, "NHWC"), ("NCHW", 16)]
)
def test_output_shape(rng, op, layout, out_layout):
    case = small_case(rng, op)
    info, shape = (
        KERNELS[op][1](**case.keywords(layout, out_layout)),
        to_layout(case.x, layout).shape,
    )
    for boxes in 14, np.int64(14), case.rois, [case.rois[:4, 1:], case.rois[4:, 1:]]:
        assert info.output_shape(shape, boxes) == case.empty_output(layout, out_layout).shape
    with refused(ValueError, "x_shape"):
        info.output_shape(shape[1:], 14)
    with refused(ValueError, "boxes"):
        info.output_shape(shape, -1)
