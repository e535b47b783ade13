"""Other libraries' operators, each set up in its fastest way on one thread.

A builder does all the set-up and returns the call to time. Peers are imported only when used.
"""

from __future__ import annotations

import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

from ..._core.backends import TIERS
from .harness import Array, Call

MODULES = {
    "mnn": ("MNN",),
    "onnxruntime": ("onnx", "onnxruntime"),  # onnx writes the one-operator models
    "openvino": ("openvino",),
    "torchvision": ("torch", "torchvision"),
    "opencv": ("cv2",),
}


class Job(NamedTuple):
    """One call of a region operator. `sampling` is None for the operators that take no samples."""

    operator: str
    x: Array
    rois: Array
    size: int
    scale: float
    sampling: int | None = None

    @property
    def arguments(self) -> tuple[Any, ...]:
        """What follows the boxes in our signature. RoIAlign is always run aligned."""
        sampling = () if self.sampling is None else (self.sampling,)
        aligned = (True,) if self.operator == "roi_align" else ()
        return (self.size, self.scale, *sampling, *aligned)


def installed() -> frozenset[str]:
    """Return the peers that can be imported."""
    return frozenset(peer for peer, names in MODULES.items() if all(map(find_spec, names)))


@cache
def load(peer: str) -> Any:
    """Import a peer, on one thread and with its telemetry off."""
    if peer == "onnxruntime":
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    if peer == "openvino":
        # Importing OpenVINO imports its model converter, which reports the import to Intel.
        blocked: dict[str, Any] = {"openvino.tools.ovc": None, "openvino_telemetry": None}
        sys.modules.update(blocked)
    with _printing_to_stderr():
        module = import_module(MODULES[peer][-1])
    if peer == "torchvision":
        import_module("torch").set_num_threads(1)
    if peer == "opencv":
        module.setNumThreads(1)
    return module


def version(peer: str) -> str:
    """Return the version of a peer."""
    module = load(peer)
    return str(module.version() if peer == "mnn" else module.__version__)


def onnx_session(operator: str, inputs: dict[str, Array], dtype: Any, **attributes: Any) -> Any:
    """Return an onnxruntime session for one operator, whose output `y` has type `dtype`."""
    runtime, helper = load("onnxruntime"), import_module("onnx").helper

    def tensor(name: str, dtype: Any, shape: Sequence[int] | None) -> Any:
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        return helper.make_tensor_value_info(name, kind, shape)

    graph = helper.make_graph(
        [helper.make_node(operator, list(inputs), ["y"], **attributes)],
        operator,
        [tensor(name, array.dtype, array.shape) for name, array in inputs.items()],
        [tensor("y", dtype, None)],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 16)], ir_version=8)
    settings = runtime.SessionOptions()
    settings.intra_op_num_threads = settings.inter_op_num_threads = 1
    return runtime.InferenceSession(model.SerializeToString(), settings, ["CPUExecutionProvider"])


def _split(rois: Array, index_type: Any) -> tuple[Array, Array]:
    return np.ascontiguousarray(rois[:, 1:]), rois[:, 0].astype(index_type)


def onnx_pooling(job: Job) -> tuple[Any, dict[str, Array]]:
    """Return a session for `roi_pool` or `roi_align`, and its inputs."""
    if job.operator == "roi_pool":
        operator, inputs = "MaxRoiPool", {"x": job.x, "rois": job.rois}
        attributes: dict[str, Any] = {"pooled_shape": [job.size, job.size]}
    else:
        boxes, images = _split(job.rois, np.int64)
        operator, inputs = "RoiAlign", {"x": job.x, "boxes": boxes, "images": images}
        attributes = {"output_height": job.size, "output_width": job.size}
        attributes["sampling_ratio"] = job.sampling
    return onnx_session(operator, inputs, np.float32, spatial_scale=job.scale, **attributes), inputs


def onnxruntime(job: Job, out: Array) -> Call:
    """Bind the inputs and `out`, so that a run copies and allocates no tensor."""
    session, inputs = onnx_pooling(job)
    binding = session.io_binding()
    wrap = load("onnxruntime").OrtValue.ortvalue_from_numpy
    for name, array in inputs.items():
        binding.bind_cpu_input(name, array)
    binding.bind_ortvalue_output("y", wrap(out))

    def run(_alive: object = inputs) -> Array:
        session.run_with_iobinding(binding)
        return out

    return run


def openvino(job: Job, out: Array) -> Call:
    """Compile for static shapes in float32 (the default may be 16 bits), sharing every buffer."""
    ov = load("openvino")
    pool = job.operator == "roi_pool"
    inputs = [job.x, job.rois] if pool else [job.x, *_split(job.rois, np.int32)]
    parameters = [ov.opset9.parameter(array.shape, array.dtype) for array in inputs]
    if pool:
        node = ov.opset9.roi_pooling(*parameters, [job.size, job.size], job.scale, "max")
    else:
        node = ov.opset9.roi_align(
            *parameters, job.size, job.size, job.sampling, job.scale, "avg", "half_pixel_for_nn"
        )
    settings = {
        "INFERENCE_NUM_THREADS": 1,
        "INFERENCE_PRECISION_HINT": "f32",
        "PERFORMANCE_HINT": "LATENCY",
        "ENABLE_CPU_PINNING": False,
    }
    request = ov.compile_model(ov.Model([node], parameters), "CPU", settings).create_infer_request()
    for index, array in enumerate(inputs):
        request.set_input_tensor(index, ov.Tensor(array, shared_memory=True))
    request.set_output_tensor(0, ov.Tensor(out, shared_memory=True))

    def run(_alive: object = inputs) -> Array:
        request.infer(share_outputs=True)
        return out

    return run


def mnn_narrowest_type() -> str:
    """MNN has no 8-bit kernel for these operators, and float16 ones only for Armv8.2."""
    return "float16" if any(tier.tier == "armv8.2" for tier in TIERS) else "float32"


@contextmanager
def _printing_to_stderr() -> Iterator[None]:
    """Keep what a peer's C code prints out of the tables and the JSON."""
    sys.stdout.flush()
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        import_module("ctypes").CDLL(None).fflush(None)
        os.dup2(stdout, 1)
        os.close(stdout)


def _mnn_model(job: Job, packed: bool, path: str) -> None:
    expr = load("mnn").expr
    x = expr.placeholder(list(job.x.shape), expr.NC4HW4 if packed else expr.NCHW, expr.float)
    rois = expr.placeholder(list(job.rois.shape), expr.NCHW, expr.float)
    arguments = (x if packed else expr.convert(x, expr.NC4HW4), rois, job.size, job.size, job.scale)
    if job.operator == "roi_pool":
        y = expr.roi_pooling(*arguments)
    else:
        y = expr.roi_align(*arguments, job.sampling, True, expr.AVEPOOL)
    if not packed:
        y = expr.convert(y, expr.NCHW)
    x.name, rois.name, y.name = "x", "rois", "y"
    expr.save([y], path)


def mnn(job: Job, packed: bool = False) -> Call:
    """Return a call whose result is a function that copies out the NCHW output.

    MNN's kernels need its own packed layout. The call converts from and to float32 NCHW, unless
    `packed`: then it is the kernel alone, in `mnn_narrowest_type()`.
    """
    library = load("mnn")
    with _printing_to_stderr(), tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "operator.mnn")
        _mnn_model(job, packed, path)
        model = library.Interpreter(path)
        session = model.createSession({"numThread": 1, "precision": "low" if packed else "high"})

    def tensor(array: Array) -> Any:
        kind, layout = library.Halide_Type_Float, library.Tensor_DimensionType_Caffe
        return library.Tensor(array.shape, kind, array, layout)

    for name, array in {"x": job.x, "rois": job.rois}.items():
        model.getSessionInput(session, name).copyFrom(tensor(array))

    def fetch() -> Array:
        output = model.getSessionOutput(session, "y")
        copy = tensor(np.empty(output.getShape(), np.float32))
        output.copyToHostTensor(copy)
        return np.array(copy.getNumpyData())

    def run() -> Call:
        model.runSession(session)
        return fetch

    return run


def torchvision(job: Job) -> Call:
    """Call the operator beneath the Python wrapper. All but `roi_align` return two tensors."""
    load("torchvision")
    torch = import_module("torch")
    size, scale, *rest = job.arguments
    tensors = torch.from_numpy(job.x), torch.from_numpy(job.rois)
    return partial(getattr(torch.ops.torchvision, job.operator), *tensors, scale, size, size, *rest)


def torchvision_pyramid(maps: Sequence[Array], rois: Array, size: int, stride: int) -> Call:
    """MultiScaleRoIAlign with two samples, on one image whose first map has the given stride."""
    ops, torch = load("torchvision").ops, import_module("torch")
    features = {str(level): torch.from_numpy(x) for level, x in enumerate(maps)}
    image = tuple(side * stride for side in maps[0].shape[2:])
    pooler = ops.MultiScaleRoIAlign(list(features), size, 2)
    return partial(pooler.forward, features, [torch.from_numpy(rois[:, 1:].copy())], [image])


def opencv_crops(frame: Array, rois: Array, out: Array) -> Call:
    """Warp each box to RoIAlign's aligned sample positions; then convert, if `out` is not uint8."""
    cv2, size = load("opencv"), out.shape[1]
    crops = out if out.dtype == np.uint8 else np.empty(out.shape, np.uint8)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    calls = []
    for (_, x1, y1, x2, y2), crop in zip(rois.tolist(), crops):
        dx, dy = (x2 - x1) / size, (y2 - y1) / size
        matrix = np.array([[dx, 0, x1 + dx / 2 - 0.5], [0, dy, y1 + dy / 2 - 0.5]])
        calls.append((frame, matrix, (size, size), crop, flags, cv2.BORDER_REPLICATE))

    def run() -> Array:
        for arguments in calls:
            cv2.warpAffine(*arguments)
        if crops is not out:
            np.copyto(out, crops)
        return out

    return run
