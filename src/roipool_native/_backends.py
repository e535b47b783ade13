"""Choosing the instruction set."""

import os
from _thread import _local  # `threading.local`, without that module's import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from . import _arguments as arguments
from . import _core

_BACKENDS = _core.backends()


def _named(argument: str, name: str) -> _core.Backend:
    return _BACKENDS[arguments.choice(argument, name, _BACKENDS)]


class _Selection(_local):
    backend = _named("ROIPOOL_BACKEND", os.environ.get("ROIPOOL_BACKEND") or next(iter(_BACKENDS)))


selected = _Selection()


def available_backends() -> tuple[str, ...]:
    """Return the backends that this CPU can run, fastest first.

    Returns
    -------
    tuple of str
        ``"neon"`` on aarch64 or ``"avx2"`` on x86-64 CPUs that have it, then ``"scalar"``.

    Examples
    --------
    >>> rp.available_backends()[-1]
    'scalar'
    """
    return tuple(_BACKENDS)


def backend() -> str:
    """Return the backend that this thread uses.

    Returns
    -------
    str
        The one chosen by `use_backend`, else by ``ROIPOOL_BACKEND``, else the fastest.

    Examples
    --------
    >>> rp.backend() in rp.available_backends()
    True
    """
    return selected.backend.name


def use_backend(name: str) -> AbstractContextManager[None]:
    """Use a backend on this thread, within a ``with`` block.

    A kernel keeps the backend that it was configured with, on whatever thread it runs.

    Parameters
    ----------
    name : str
        One of `available_backends`.

    Returns
    -------
    context manager

    Examples
    --------
    >>> with rp.use_backend("scalar"):
    ...     rp.backend()
    'scalar'
    """
    return _using(_named("backend", name))


@contextmanager
def _using(chosen: _core.Backend) -> Iterator[None]:
    previous, selected.backend = selected.backend, chosen
    try:
        yield
    finally:
        selected.backend = previous
