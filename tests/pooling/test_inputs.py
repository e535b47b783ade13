"""The forms that maps, boxes and sizes may take."""

import numpy as np
import pytest
from support.cases import Case, small_case
from support.checks import assert_close
from support.foreign import DLPack, OrtValue, Tensor
from support.inputs import DTYPES, random_map
from support.layouts import PLAIN, to_layout
from support.views import VIEWS

import roipool_native as rp

OPS = ["roi_pool", "roi_align", "multiscale_roi_align", "ps_roi_pool", "ps_roi_align"]
every_op = pytest.mark.parametrize("op", OPS)


FORMS = VIEWS | {"tensor": Tensor, "buffer": memoryview, "ort_value": OrtValue}
if np.lib.NumpyVersion(np.__version__) >= "1.22.0":
    FORMS["dlpack"] = DLPack


def call(case, convert=lambda x: x, rois=None, layout="NCHW"):
    maps = [convert(to_layout(x, layout)) for x in case.maps]
    x = maps if isinstance(case.x, list) else maps[0]
    return getattr(rp, case.op)(
        x, case.rois if rois is None else rois, layout=layout, **case.params
    )


@every_op
def test_forms_of_x(rng, backend, op):
    case = small_case(rng, op, channels=5)
    for name, convert in FORMS.items():
        for layout in PLAIN:
            case.verify(call(case, convert, layout=layout), layout, note=name)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("op", ["roi_pool", "roi_align"])
def test_channels_last_view_with_argmax_and_any_type(rng, backend, op, dtype):
    case = small_case(rng, op, dtype)
    case.verify(call(case, VIEWS["channels_last"]))
    if op == "roi_pool":
        x = VIEWS["channels_last"](case.x)
        out, argmax = rp.roi_pool(x, case.rois, return_argmax=True, **case.params)
        case.verify(out, argmax=argmax)


def test_broadcast_map(rng):
    case = small_case(rng, "roi_pool")
    x = np.broadcast_to(case.x[:1, :1], case.x.shape)
    expected = Case("roi_pool", x, case.rois, **case.params)
    expected.verify(rp.roi_pool(x, case.rois, **case.params))


@every_op
def test_forms_of_rois(rng, op):
    case = small_case(rng, op, channels=2)
    case.rois = abs(case.rois).round()[np.argsort(case.rois[:, 0], kind="stable")]
    for dtype in ("f2", "f8", "g", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", ">i4"):
        case.verify(call(case, rois=case.rois.astype(dtype)), note=dtype)
    for name, convert in FORMS.items():
        case.verify(call(case, rois=convert(case.rois)), note=name)
    per_image = [case.rois[case.rois[:, 0] == image, 1:] for image in range(2)]
    case.verify(call(case, rois=per_image))
    case.verify(call(case, rois=[Tensor(boxes) for boxes in per_image]))


@every_op
def test_four_columns_for_one_image_and_images_without_boxes(rng, op):
    case = small_case(rng, op, channels=2)
    case.rois[:, 0] = 1
    case.verify(call(case, lambda x: x[1:], case.rois[:, 1:]))
    case.verify(call(case, lambda x: x[1:], [case.rois[:, 1:]]))
    case.verify(call(case, rois=[np.zeros((0, 4)), case.rois[:, 1:]]))


@every_op
@pytest.mark.parametrize("rois", [np.zeros((0, 5)), [np.zeros((0, 4))] * 2], ids=["array", "list"])
def test_no_boxes(rng, backend, op, rois):
    out = call(small_case(rng, op, "float16", channels=2), rois=rois)
    assert (out.shape, out.dtype) == ((0, 2, 3, 2), np.float16)


def test_float64_boxes_are_rounded_to_float32_first(rng):
    x = random_map(rng, (1, 1, 4, 4))
    rois = np.array([[0, 0.5 - 1e-12, 0, 0.5 - 1e-12, 0]])
    assert rp.roi_pool(x, rois, 1).item() == x[0, 0, 0, 1]


@pytest.mark.parametrize("size", [3, np.int64(3), (3, 3), [3, 3], np.array([3, 3])], ids=repr)
def test_forms_of_output_size(rng, size):
    case = small_case(rng, "roi_pool", output_size=3)
    case.verify(rp.roi_pool(case.x, case.rois, size, np.float32(0.5)))


@every_op
def test_inputs_are_not_modified(rng, backend, op):
    case = small_case(rng, op)
    inputs = [case.rois, *case.maps]
    before = [array.copy() for array in inputs]
    call(case)
    for array, original in zip(inputs, before):
        assert_close(array, original)


def test_names_may_be_subclasses_of_str(rng):
    """As NumPy's strings and the members of a StrEnum are."""
    case = small_case(rng, "roi_pool", mode=np.str_("acl"))
    case.verify(call(case, layout=np.str_("NHWC")), "NHWC")
    pyramid = small_case(rng, "multiscale_roi_align")
    pyramid.verify(call(pyramid, layout=np.str_("NHWC")), "NHWC")
    x, rois = np.ones((1, 1, 1, 1), np.float32), [[0, 0, 0, 0, 0]]
    argmax = np.zeros(x.shape, np.int32)
    assert rp.roi_pool_backward(x, rois, argmax, x.shape, layout=np.str_("NHWC")).item() == 1
    assert type(rp.ROIPoolingInfo(output_size=1, mode=np.str_("acl")).mode) is str


def test_blocked_conversions_keep_a_temporary_alive(rng):
    x = random_map(rng, (2, 5, 3, 4))
    assert_close(rp.from_nc1hwc0(OrtValue(rp.to_nc1hwc0(OrtValue(x), 4)), 5), x)


def test_results_own_their_memory(rng):
    case = small_case(rng, "roi_pool")
    pooled, argmax = rp.roi_pool(case.x, case.rois, return_argmax=True, **case.params)
    blocked, slots = rp.to_nc1hwc0(case.x), rp.ascend.pack_rois(case.rois, 2, 16)
    results = [pooled, argmax, blocked, *slots, rp.ascend.roi_pooling(blocked, *slots, 2, 2, 0.5)]
    results.append(rp.roi_pool_backward(pooled, case.rois, argmax, case.x.shape))
    results += [call(small_case(rng, op), VIEWS["reversed"]) for op in OPS]
    assert all(result.flags.owndata for result in results)
