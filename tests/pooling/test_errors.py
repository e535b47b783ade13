"""Bad input gets an error that names it, before anything is written."""

import numpy as np
import pytest
from support.checks import poisoned, refused, untouched
from support.memory import shifted
from support.views import read_only

import roipool_native as rp

EITHER = (TypeError, ValueError)
OUT = r"\bout\b"


def multiscale_roi_align(x, rois, output_size, spatial_scale, **keywords):
    return rp.multiscale_roi_align([x], rois, output_size, [spatial_scale], **keywords)


PLAIN_OPS = [rp.roi_pool, rp.roi_align, multiscale_roi_align]
ALL_OPS = [*PLAIN_OPS, rp.ps_roi_pool, rp.ps_roi_align]


def valid_arguments(op, dtype="float32"):
    return {
        "x": np.ones((2, 12 if op.__name__.startswith("ps_") else 3, 6, 7), dtype),
        "rois": np.array([[0, 1, 1, 4, 4]] * 9, np.float32),
        "output_size": 2,
        "spatial_scale": 1.0,
        "out": poisoned((9, 3, 2, 2), dtype),
    }


def assert_refused(ops, change, error, pattern, dtype="float32"):
    for op in ops:
        arguments = valid_arguments(op, dtype) | change
        outputs = [arguments["out"]] if isinstance(arguments["out"], np.ndarray) else []
        with refused(error, pattern, *outputs):
            op(**arguments)


def rois_with(column, value, dtype=np.float32):
    rois = np.array([[0, 1, 1, 4, 4]] * 9, dtype)
    rois[7, column] = value
    return rois


@pytest.mark.parametrize("op", ALL_OPS)
def test_the_arguments_that_these_tests_spoil_are_valid(op):
    assert not untouched(op(**valid_arguments(op)))


@pytest.mark.parametrize(
    ("value", "shown"),
    [(2, "2"), (-1, "-1"), (0.7, r"0\.(7|69)"), (1e6, r"(1000000|1e\+06)"), (np.nan, "nan")],
)
def test_image_index(backend, value, shown):
    assert_refused(ALL_OPS, {"rois": rois_with(0, value)}, ValueError, rf"rois.*\b7\b.*{shown}")


@pytest.mark.parametrize(
    ("value", "dtype"),
    [(2**32, "i8"), (2**63, "u8"), (1 + 1e-12, "f8"), (1e-60, "f8"), (np.inf, "f2")],
)
def test_image_index_that_a_conversion_would_hide(value, dtype):
    assert_refused(ALL_OPS, {"rois": rois_with(0, value, dtype)}, ValueError, r"rois.*\b7\b")


@pytest.mark.parametrize("column", [1, 2, 3, 4])
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_non_finite_corner(column, value):
    assert_refused(
        ALL_OPS, {"rois": rois_with(column, value)}, ValueError, rf"rois.*\b7\b.*{value}"
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("value", "scale"), [(2**24 + 2, 1), (-(2**24) - 2, 1), (2**23, 4), (3e38, 2), (1e300, 1)]
)
def test_corner_beyond_2_to_the_24_once_scaled(value, scale):
    change = {"rois": rois_with(3, value, np.float64), "spatial_scale": scale}
    assert_refused(ALL_OPS, change, ValueError, r"rois.*\b7\b")


@pytest.mark.parametrize("op", ALL_OPS)
def test_corner_at_2_to_the_24_once_scaled_is_accepted(backend, op):
    change = {"rois": rois_with(3, 2**26), "spatial_scale": 0.25}
    out = op(**valid_arguments(op) | change)
    assert ((out >= 0) & (out < 1.0001)).all()


@pytest.mark.concurrency
@pytest.mark.usefixtures("eager_threads")
def test_bad_last_box_of_a_threaded_job():
    rois = np.zeros((5000, 5), np.float32)
    rois[-1, 1] = np.nan
    change = {"rois": rois, "out": poisoned((5000, 3, 2, 2)), "threads": 4}
    assert_refused(ALL_OPS, change, ValueError, r"rois.*\b4999\b")


@pytest.mark.parametrize("row", [[1, 1, 4, 4], [0, 1, None, 4, 4], [0, 1, "1", 4, 4], 0])
def test_bad_row_in_a_list_of_boxes(row):
    rois = [[0, 1, 1, 4, 4]] * 9
    rois[7] = row
    assert_refused(ALL_OPS, {"rois": rois}, TypeError, "rois row 7")


@pytest.mark.parametrize(
    ("rois", "error"),
    [
        (np.zeros((9, 4)), ValueError),
        (np.zeros((9, 6)), ValueError),
        (np.zeros(5), ValueError),
        (np.zeros((9, 5, 1)), ValueError),
        ([np.zeros((9, 4))], ValueError),
        ([np.zeros((3, 4))] * 3, ValueError),
        ([np.zeros((4, 4)), np.zeros((5, 3))], ValueError),
        (np.zeros((9, 5), complex), TypeError),
        (np.zeros((9, 5), object), TypeError),
        (np.full((9, 5), "0"), TypeError),
        (None, EITHER),
    ],
)
def test_form_of_rois(rois, error):
    assert_refused(ALL_OPS, {"rois": rois}, error, "rois")


@pytest.mark.parametrize("dtype", ["float64", "int32", "uint16", "bool", "complex64"])
def test_type_of_x_names_the_conversion(dtype):
    assert_refused(ALL_OPS, {"x": np.ones((2, 12, 6, 7), dtype)}, TypeError, "astype")


@pytest.mark.parametrize("shape", [(), (12, 6, 7), (2, 12, 6, 7, 1)])
def test_rank_of_x(shape):
    assert_refused(ALL_OPS, {"x": np.ones(shape, np.float32)}, ValueError, r"\bx\b|features")


@pytest.mark.parametrize("shape", [(2, 0, 6, 7), (2, 4, 0, 7), (2, 4, 6, 0), (0, 4, 6, 7)])
@pytest.mark.parametrize("op", ALL_OPS)
def test_empty_map_gives_zeros_or_an_error(op, shape):
    arguments = valid_arguments(op) | {"x": np.ones(shape, np.float32), "out": None}
    try:
        out = op(**arguments)
    except ValueError:
        return
    assert not out.any()


@pytest.mark.parametrize(
    ("name", "values", "error"),
    [
        ("spatial_scale", [0, -1, np.nan, np.inf, 1e-60, 1e60], ValueError),
        ("spatial_scale", [None, "1", (1, 1, 1), (1, 0), 1j, 10**400], EITHER),
        ("output_size", [0, -1, 4097, (2, 0), (4097, 2), 2**32 + 2, 2**70], ValueError),
        ("output_size", [2.5, (2, 2.5), (2,), (2, 2, 2), None, "22"], EITHER),
        ("layout", ["CHWN", "", None, 1], EITHER),
        ("threads", [0, -1, 1.5, "2"], EITHER),
    ],
)
def test_parameter_of_every_operator(name, values, error):
    for value in values:
        assert_refused(ALL_OPS, {name: value}, error, name)


@pytest.mark.parametrize("ratio", [1025, 2**32 + 1, 2**70, 1.5, None])
def test_sampling_ratio(ratio):
    ops = [rp.roi_align, multiscale_roi_align, rp.ps_roi_align]
    assert_refused(ops, {"sampling_ratio": ratio}, EITHER, "sampling_ratio")


def test_mode_out_layout_and_out_dtype():
    assert_refused([rp.roi_pool], {"mode": "onnx"}, ValueError, "mode.*onnx")
    assert_refused(PLAIN_OPS, {"out_layout": "HWC"}, ValueError, "out_layout.*HWC")
    assert_refused(PLAIN_OPS, {"layout": "NC1HWC0"}, ValueError, r"\bx\b|features")
    for dtype in (np.float64, np.int32):
        assert_refused(PLAIN_OPS[1:], {"out_dtype": dtype, "out": None}, EITHER, "out_dtype")


@pytest.mark.parametrize(
    ("dtype", "quant", "message"),
    [("uint8", (0, 0), "scale must be finite and positive"), ("float16", (1, 0), "uint8 or int8")],
)
def test_a_quant_that_does_not_suit_the_type_is_told_why(dtype, quant, message):
    with pytest.raises(ValueError, match=message):
        rp.roi_align(np.zeros((1, 1, 4, 4), dtype), [[0, 0, 2, 2]], 1, input_quant=quant)


@pytest.mark.parametrize("name", ["input_quant", "output_quant"])
@pytest.mark.parametrize(
    ("dtype", "quant", "error"),
    [
        ("uint8", (0, 0), ValueError),
        ("uint8", (-1, 0), ValueError),
        ("uint8", (np.nan, 0), ValueError),
        ("uint8", (np.inf, 0), ValueError),
        ("uint8", (1, 256), ValueError),
        ("uint8", (1, -1), ValueError),
        ("int8", (1, 128), ValueError),
        ("int8", (1, -129), ValueError),
        ("int8", (1, 0.5), EITHER),
        ("int8", (1, 0, 0), EITHER),
        ("int8", 0.1, EITHER),
        ("float32", (1, 0), EITHER),
        ("float16", (0.5, 3), EITHER),
    ],
)
def test_quant(name, dtype, quant, error):
    good = {"input_quant": (1, 0)} if "int" in dtype else {}
    assert_refused(PLAIN_OPS, good | {name: quant}, error, name, dtype)


@pytest.mark.parametrize(
    ("out", "error"),
    [
        pytest.param(poisoned((8, 3, 2, 2)), ValueError, id="too-few-rows"),
        pytest.param(poisoned((10, 3, 2, 2)), ValueError, id="too-many-rows"),
        pytest.param(poisoned((9, 2, 2, 3)), ValueError, id="other-layout"),
        pytest.param(poisoned((9, 12)), ValueError, id="flat"),
        pytest.param(poisoned((9, 3, 2, 2), "float64"), TypeError, id="float64"),
        pytest.param(poisoned((9, 3, 2, 2), "int32"), TypeError, id="int32"),
        pytest.param(poisoned((9, 3, 2, 2), ">f4"), EITHER, id="byte-swapped"),
        pytest.param(poisoned((9, 3, 2, 4))[..., ::2], ValueError, id="strided"),
        pytest.param(poisoned((9, 3, 2, 2))[::-1], ValueError, id="reversed"),
        pytest.param(shifted(poisoned((9, 3, 2, 2)), 1), ValueError, id="misaligned"),
        pytest.param(read_only(poisoned((9, 3, 2, 2))), ValueError, id="read-only"),
        pytest.param(np.zeros((9, 3, 2, 2)).tolist(), TypeError, id="list"),
    ],
)
def test_out(out, error):
    assert_refused(ALL_OPS, {"out": out}, error, OUT)


@pytest.mark.parametrize("shape", [(9, 2, 2, 2, 4), (9, 1, 2, 2, 2), (9, 1, 2, 2, 0)])
def test_blocked_out_with_the_wrong_channels(shape):
    assert_refused(PLAIN_OPS, {"out": poisoned(shape), "out_layout": "NC1HWC0"}, ValueError, OUT)


@pytest.mark.parametrize("op", ALL_OPS)
@pytest.mark.parametrize("name", ["x", "rois"])
def test_out_that_overlaps_an_input_by_one_element(op, name):
    arguments = valid_arguments(op)
    given, out = arguments[name], arguments["out"]
    memory = np.concatenate([given.ravel(), out.ravel()])
    before = memory.copy()
    arguments[name] = memory[: given.size].reshape(given.shape)
    with refused(ValueError, OUT):
        op(**arguments | {"out": memory[given.size - 1 : -1].reshape(out.shape)})
    assert np.array_equal(memory, before)
    assert not untouched(op(**arguments | {"out": memory[given.size :].reshape(out.shape)}))


def test_blocked_conversions():
    x = np.ones((1, 5, 2, 2), np.float32)
    for c0 in (0, -8, 2.5):
        with refused(EITHER, "c0"):
            rp.to_nc1hwc0(x, c0)
    for channels in (-1, 17):
        with refused(ValueError, "channels"):
            rp.from_nc1hwc0(rp.to_nc1hwc0(x), channels)
    with refused(ValueError, r"\bx\b"):
        rp.to_nc1hwc0(x[0])
    with refused(ValueError, r"\bx\b"):
        rp.from_nc1hwc0(x, 5)


@pytest.mark.parametrize("name", ["spatial_scale", "output_size", "threads", "layout"])
@pytest.mark.parametrize("value", [np.ones((40, 40)), [0.5] * 1000, np.float32])
def test_a_misplaced_argument_is_named_and_not_printed_whole(name, value):
    with pytest.raises(EITHER, match=name) as caught:
        rp.roi_pool(**valid_arguments(rp.roi_pool) | {name: value})
    assert len(str(caught.value)) < 150


def test_strides_given_as_scales():
    maps = [np.ones((1, 1, side, side), np.float32) for side in (8, 4)]
    with pytest.raises(ValueError, match="1 / stride"):
        rp.multiscale_roi_align(maps, [[0, 0, 4, 4]], 2, [8, 16])


@pytest.mark.parametrize("op", ALL_OPS)
def test_an_array_made_from_an_empty_list_is_no_error(op):
    result = op(**valid_arguments(op) | {"rois": np.array([]), "out": None})
    assert result.shape == (0, 3, 2, 2)


def test_position_sensitive_layouts_are_listed_truly():
    assert_refused(ALL_OPS[-2:], {"layout": "nchw"}, ValueError, "'NCHW', 'NHWC', got")


@pytest.mark.parametrize("name", ["input_quant", "output_quant"])
def test_a_good_quant_does_not_let_an_equal_bad_one_through(name):
    x, rois = np.ones((1, 1, 2, 2), np.uint8), [[0, 0, 0, 1, 1]]
    for op in (rp.roi_pool, rp.roi_align):
        good = {"input_quant": (1, 0), name: (1, 0)}
        op(x, rois, 1, **good)
        for bad in [(True, 0), (1, False)]:
            with refused(TypeError, name):
                op(x, rois, 1, **good | {name: bad})


def test_what_is_no_array_is_named_by_its_type():
    with refused(TypeError, "x must be an array, got NoneType"):
        rp.roi_pool(None, [[0, 0, 0, 1, 1]], 1)
    with refused(TypeError, "rois must be an array, got dict"):
        rp.roi_pool(np.ones((1, 1, 2, 2), np.float32), {}, 1)


@pytest.mark.parametrize(("quant", "part"), [((np.nan, 0), "scale"), ((1, np.nan), "zero point")])
def test_nan_in_a_quant_is_called_no_number(quant, part):
    pattern = f"input_quant's {part} must be a number, got nan"
    assert_refused(PLAIN_OPS, {"input_quant": quant}, ValueError, pattern, "uint8")


def test_a_string_is_not_a_flag():
    rp.roi_pool(**valid_arguments(rp.roi_pool), return_argmax=np.True_)
    pattern = "return_argmax must be True or False"
    assert_refused([rp.roi_pool], {"return_argmax": "False"}, TypeError, pattern)
