"""The manual's camera loops, on stand-ins for the runtimes, and its pages' other claims."""

import re
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from support.heads import stored
from support.manual import ROOT, code_of, run_page

import roipool_native as rp

FRAME = np.zeros((90, 160, 3), np.uint8)
FRAME[..., 0] = 255
# In the input this is 120 px square, about the centre of row 40 and column 20 at stride 8.
BOX = [26, 31, 56, 61]


@pytest.fixture(scope="module")
def recipes():
    return run_page(ROOT / "docs" / "recipes.md")


def maps(*channels):
    """Level by level, with class 1 at that one cell."""
    outputs = [np.zeros((1, c, side, side), np.float32) for side in (80, 40, 20) for c in channels]
    outputs[1][0, 1, 40, 20] = 0.9
    return outputs


def joined(unit):
    output = np.zeros((1, 6, 8400), np.float32)
    output[0, :, 7] = *np.divide([164, 324, 120, 120], unit), 0, 0.9
    return output


def assert_found(loop, atol=1e-3):
    first, second = loop
    assert first.classes.tolist() == second.classes.tolist() == [1]
    np.testing.assert_allclose(second.boxes, [BOX], atol=atol)
    return second


def test_rknn(recipes):
    def inference(inputs):
        assert inputs[0][0, 320, 320].tolist() == [0, 0, 255]
        return maps(64, 2, 1)

    assert_found(recipes["rknn_loop"](SimpleNamespace(inference=inference), [FRAME] * 2))


def test_hailo(recipes):
    real = [*maps(64, 2, 8), np.zeros((1, 8, 160, 160), np.float32)]
    real[2][:], real[-1][..., :40] = 1, 1
    outputs = {
        f"conv{i}": (output.transpose(0, 2, 3, 1) * 100 + 5).astype(np.uint8, order="C")
        for i, output in enumerate(real)
    }
    quant = SimpleNamespace(qp_scale=0.01, qp_zp=5.0)
    hef = SimpleNamespace(
        get_input_vstream_infos=lambda: [SimpleNamespace(name="in", shape=(640, 640, 3))],
        get_output_vstream_infos=lambda: [
            SimpleNamespace(name=name, quant_info=quant) for name in sorted(outputs, reverse=True)
        ],
    )
    pipeline = SimpleNamespace(infer=lambda inputs: inputs["in"].ndim == 4 and outputs)
    objects = assert_found(recipes["hailo_loop"](hef, pipeline, [FRAME] * 2))
    assert objects.masks[0][45, [25, 27, 39, 40]].tolist() == [False, True, True, False]


@pytest.mark.parametrize("dtype", [np.float32, np.int8])
def test_tflite(recipes, dtype):
    output, quant, _ = stored(joined(640), dtype)
    references = sys.getrefcount(output)
    image = {"index": 0, "shape": np.int32([1, 640, 640, 3]), "dtype": dtype}
    image["quantization"] = (1 / 255, -128) if quant else (0.0, 0)

    def set_tensor(index, tensor):
        assert tensor.dtype == dtype
        assert tensor[0, 320, 320].tolist() == ([127, -128, -128] if quant else [1, 0, 0])

    def invoke():
        assert sys.getrefcount(output) <= references, "a view is still alive"

    interpreter = SimpleNamespace(
        allocate_tensors=lambda: None,
        get_input_details=lambda: [image],
        get_output_details=lambda: [{"index": 1, "quantization": quant or (0.0, 0)}],
        set_tensor=set_tensor,
        invoke=invoke,
        tensor=lambda index: output.view,
    )
    assert_found(recipes["tflite_loop"](interpreter, [FRAME] * 2), 0.5 if quant else 1e-3)


def test_onnxruntime_and_using_the_objects(recipes, monkeypatch):
    def run(names, feeds):
        assert feeds["images"][0, :, 320, 320].tolist() == [1, 0, 0]
        return [joined(1)]

    session = SimpleNamespace(get_inputs=lambda: [SimpleNamespace(name="images")], run=run)
    objects = assert_found(recipes["onnx_loop"](session, [FRAME] * 2))
    assert len(recipes["people"](objects)) == 0
    stand_in = SimpleNamespace(Detections=lambda xyxy, confidence, class_id: class_id)
    monkeypatch.setitem(sys.modules, "supervision", stand_in)
    assert recipes["for_supervision"](objects).tolist() == [1]


def test_the_reading_and_the_family_in_the_manual():
    page = ROOT / "docs" / "heads.md"
    first, declaration = code_of(page).split("fcos =")
    names = {}
    exec(first, names)
    assert repr(names["decoder"]).startswith(
        re.search(r"```text\n(.*?)```", page.read_text(), re.S)[1]
    )

    exec("fcos =" + declaration, names)
    outputs = [np.full((c, n, n), -9, np.float32) for n in (64, 32, 16) for c in (4, 1, 3)]
    outputs[0][:, 5, 5], outputs[1][0, 5, 5], outputs[2][2, 5, 5] = 2, 0, 0
    objects = names["decoder"](outputs)
    assert isinstance(objects, rp.Objects)
    assert (objects.boxes.tolist(), objects.scores.tolist()) == ([[28, 28, 60, 60]], [0.5])
