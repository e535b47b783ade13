"""Reading a caller's object as an array, which every operator does in the same way."""

import weakref

import numpy as np
import pytest
from support.foreign import DLPack, OrtValue, Tensor

from roipool_native._core._buffers import as_array, in_place, real_array

every_reader = pytest.mark.parametrize("read", [as_array, real_array, in_place])
VALUES = np.arange(6, dtype=np.float32).reshape(2, 3)


@every_reader
def test_the_owner_lives_as_long_as_any_view(read):
    owner = OrtValue(VALUES)
    alive, view = weakref.ref(owner), read("x", owner)[1:].T
    del owner
    assert view.tolist() == [[3], [4], [5]]
    assert view.flags.writeable
    del view
    assert alive() is None


@every_reader
def test_strides_and_flags_survive(read):
    source = np.broadcast_to(VALUES[:, ::-2], (4, 2, 2))
    array = read("x", Tensor(source))
    assert array.strides == source.strides
    assert not array.flags.writeable
    assert np.array_equal(array, source)


@every_reader
def test_dlpack(read):
    if np.lib.NumpyVersion(np.__version__) < "1.22.0":
        with pytest.raises(TypeError, match=r"scores.*from_dlpack"):
            read("scores", DLPack(VALUES))
    else:
        array = read("scores", DLPack(VALUES))
        assert np.shares_memory(array, VALUES)
        assert np.array_equal(array, VALUES)


@every_reader
def test_a_mask_is_never_ignored(read):
    masked = np.ma.masked_greater(VALUES, 4)
    for value in masked, list(masked):
        with pytest.raises(ValueError, match=r"scores.*masked.*\.filled\("):
            read("scores", value)
    assert type(read("scores", np.ma.masked_greater(VALUES, 5))) is np.ndarray


@every_reader
@pytest.mark.parametrize(
    ("requires_grad", "dtype", "cure"),
    [
        (True, "torch.float32", r"scores\.detach\(\)$"),
        (False, "torch.bfloat16", r"scores\.float\(\)$"),
        (True, "torch.bfloat16", r"scores\.detach\(\)\.float\(\)$"),
    ],
)
def test_a_tensor_that_numpy_cannot_view_is_told_the_cure(read, requires_grad, dtype, cure):
    class Refusing:
        def __array__(self, dtype=None, copy=None):
            raise RuntimeError("no")

    tensor = Refusing()
    tensor.requires_grad, tensor.dtype = requires_grad, dtype
    with pytest.raises(TypeError, match=cure):
        read("scores", tensor)


def test_what_is_converted_by_copying_cannot_be_written():
    with pytest.raises(TypeError, match="out must be an array, got list"):
        in_place("out", [1.0])
