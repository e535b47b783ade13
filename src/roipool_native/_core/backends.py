"""Choosing the instruction set."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import NamedTuple

from . import _cpu, arguments


class Backend(NamedTuple):
    """An instruction set. NEON has two tiers, which only differ in speed and in rounding."""

    name: str
    tier: str
    code: int  # its rp_backend, in C


TIERS = [Backend(*tier) for tier in _cpu.tiers()]
_BACKENDS = {tier.name: next(best for best in TIERS if best.name == tier.name) for tier in TIERS}


def _named(argument: str, name: str) -> Backend:
    return _BACKENDS[arguments.choice(argument, name, _BACKENDS)]


_REQUESTED = os.environ.get("ROIPOOL_BACKEND")


class _Selection(threading.local):
    backend: Backend

    def __getattr__(self, name: str) -> Backend:
        """Give a thread the default. A bad variable is an error here, and not on import."""
        if name != "backend":
            raise AttributeError(name)
        self.backend = _named("ROIPOOL_BACKEND", _REQUESTED or TIERS[0].name)
        return self.backend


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
    return use_tier(_named("backend", name))


@contextmanager
def use_tier(chosen: Backend) -> Iterator[None]:
    """Use one of `TIERS` on this thread, as the tests and the self-test do."""
    previous, selected.backend = selected.backend, chosen
    try:
        yield
    finally:
        selected.backend = previous
