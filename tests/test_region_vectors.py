"""Every backend against other implementations' outputs for the vectors in golden/regions/.

A vector's `meta` is JSON: `op`, its positional arrays in `args` (a list of names stands for a list
of arrays), its keywords in `params`, the leading results in `expected`, and `atol` for all or each.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from support.checks import assert_close

import roipool_native as rp

VECTORS = sorted((Path(__file__).parent / "golden" / "regions").glob("*.npz"))


@pytest.mark.parametrize("path", VECTORS, ids=lambda path: path.stem)
def test_vector(backend, path):
    with np.load(path) as file:
        arrays = dict(file)
    meta = json.loads(str(arrays.pop("meta")))
    for array in arrays.values():
        array.flags.writeable = False
    inputs = [
        [arrays[each] for each in name] if isinstance(name, list) else arrays[name]
        for name in meta["args"]
    ]
    results = getattr(rp, meta["op"])(*inputs, **meta["params"])
    results = results if isinstance(results, tuple) else (results,)
    tolerances = np.broadcast_to(meta["atol"], len(meta["expected"]))
    for index, name in enumerate(meta["expected"]):
        result, expected = np.asarray(results[index]), arrays[name]
        assert result.dtype == expected.dtype
        if expected.dtype.kind == "f":
            assert_close(result, expected.astype(np.float64), tolerances[index], note=name)
        else:
            assert_close(result, expected, note=name)
