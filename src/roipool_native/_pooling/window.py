"""Parts of a kernel's work, and who runs them."""

from __future__ import annotations

from dataclasses import dataclass, replace

from .._core import arguments
from .._core.arguments import brief


def split_range(whole: range, parts: int, unit: int = 1) -> list[range]:
    """Cut a range into at most `parts` non-empty ones, at multiples of `unit` from its start."""
    units = -(-len(whole) // unit)
    parts = min(parts, units)
    cuts = [unit * -(-units * part // parts) for part in range(parts)]
    return [whole[start:stop] for start, stop in zip(cuts, [*cuts[1:], len(whole)])]


@dataclass(frozen=True)
class Window:
    """A block of a kernel's output: some boxes by some channels.

    Parameters
    ----------
    rois : range
        Rows of ``rois`` and of the output, in steps of 1.
    channels : range, optional
        Channels of the output, in steps of 1; by default all. A blocked tensor has ``C1 * C0``.

    Examples
    --------
    >>> rp.Window(rois=range(10), channels=range(64))
    Window(rois=range(0, 10), channels=range(0, 64))
    """

    rois: range
    channels: range | None = None

    def __post_init__(self) -> None:
        for name, part in ("rois", self.rois), ("channels", self.channels):
            if part is None and name == "channels":
                continue
            if not isinstance(part, range):
                raise TypeError(f"window.{name} must be a range, got {brief(part)}")
            if part.step != 1:
                raise ValueError(f"window.{name} must have a step of 1, got {brief(part)}")

    def split(self, parts: int, dim: str = "rois") -> list[Window]:
        """Cut the window into non-empty windows that tile it.

        Parameters
        ----------
        parts : int
            The most windows to return. Their sizes differ by at most one.
        dim : {"rois", "channels"}

        Returns
        -------
        list of Window
            In order; none for an empty window.

        Examples
        --------
        >>> [part.rois for part in rp.Window(range(5), range(8)).split(2)]
        [range(0, 3), range(3, 5)]
        """
        parts = arguments.integer("parts", parts, 1)
        whole = getattr(self, arguments.choice("dim", dim, ("rois", "channels")))
        if whole is None:
            raise ValueError("a window must state its channels to be split by them")
        if not self.rois or self.channels == range(0):
            return []
        return [replace(self, **{dim: part}) for part in split_range(whole, parts)]


@dataclass(frozen=True)
class ThreadInfo:
    """Which of how many threads runs a window. It never changes the result.

    Parameters
    ----------
    thread_id : int
        From 0 to ``num_threads - 1``.
    num_threads : int
        How many threads share the cache. A run sizes its tiles by it.

    Examples
    --------
    >>> rp.ThreadInfo(thread_id=1, num_threads=4)
    ThreadInfo(thread_id=1, num_threads=4)
    """

    thread_id: int = 0
    num_threads: int = 1

    def __post_init__(self) -> None:
        threads = arguments.integer("num_threads", self.num_threads, 1)
        arguments.integer("thread_id", self.thread_id, 0, threads - 1)


def window_ranges(window: Window | None) -> tuple[range | None, range | None]:
    if window is None:
        return None, None
    if not isinstance(window, Window):
        raise TypeError(f"window must be a Window, got {brief(window)}")
    return window.rois, window.channels
