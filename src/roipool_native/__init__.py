"""Region operators for object detection on NumPy arrays, with NEON, AVX2 and scalar kernels."""
# ruff: noqa: F403

from . import ascend as ascend
from ._boxes.decode import *
from ._boxes.detect import *
from ._boxes.nms import *
from ._boxes.overlap import *
from ._boxes.paste import *
from ._boxes.priors import *
from ._boxes.proposals import *
from ._core._cpu import VERSION as _VERSION
from ._core.backends import available_backends as available_backends
from ._core.backends import backend as backend
from ._core.backends import use_backend as use_backend
from ._core.masks import *
from ._core.placement import *
from ._frames import *
from ._heads import *
from ._pooling.public import *

__version__ = _VERSION
__all__ = sorted(name for name in dir() if not name.startswith("_"))

# Pickles and reprs name a class by its module, and the private ones may move.
for _public in map(globals().get, __all__):
    if isinstance(_public, type):
        _public.__module__ = __name__
