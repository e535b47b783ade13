"""Write api.md from the docstrings of the installed package, or check that it is current."""

from __future__ import annotations

import argparse
import inspect
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import roipool_native as rp

PAGE = Path(__file__).with_name("api.md")
WIDTH = 96
# By the package that defines a name.
CHAPTERS = {
    "_frames": "Frames",
    "_heads": "Detector heads",
    "_boxes": "Boxes",
    "_pooling": "Pooling",
    "_core": "Shared types and backends",
}
LISTS = ("Parameters", "Other Parameters", "Attributes", "Returns", "Yields", "Raises")
INTRODUCTION = """# API reference

`make api` writes this page from the docstrings, which `help()` also shows. The examples assume
`import numpy as np` and `import roipool_native as rp`."""


def public_names() -> dict[str, list[tuple[str, Any]]]:
    """Return each chapter's names and objects."""
    chapters: dict[str, list[tuple[str, Any]]] = {title: [] for title in CHAPTERS.values()}
    for name in rp.__all__:
        thing = getattr(rp, name)
        if inspect.ismodule(thing):
            members = [(f"{name}.{each}", getattr(thing, each)) for each in sorted(thing.__all__)]
            chapters[f"roipool_native.{name}"] = members
        else:
            chapters[CHAPTERS[_package(thing)]].append((name, thing))
    return {title: members for title, members in chapters.items() if members}


def _package(thing: Any) -> str:
    """A public class gives the top package as its module, so look for its definition."""
    if not inspect.isclass(thing):
        return str(thing.__module__).split(".")[1]
    definition = re.compile(rf"^(cdef )?class {thing.__name__}\b", re.MULTILINE)
    sources = sorted(Path(rp.__path__[0]).glob("_*/*.py*"))
    return next(
        path.parent.name
        for path in sources
        if path.parent.name in CHAPTERS and definition.search(path.read_text("utf-8"))
    )


def signature(name: str, thing: Any, bound: bool = False) -> str:
    """Return a call without annotations, whose text differs between versions of Python."""
    parameters = list(inspect.signature(thing).parameters.values())[bound:]
    bare = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
    lines = textwrap.wrap(f"{name}{bare}", WIDTH, subsequent_indent="    ", break_on_hyphens=False)
    return "\n".join(["```text", *lines, "```"])


def _prose(text: str) -> str:
    text = re.sub(r"::$", ":", text.replace("``", "`"), flags=re.MULTILINE)
    return text.strip("\n")


def _entries(text: str) -> Iterator[str]:
    """Turn numpydoc's "name : type" lines, and the indented text under each, into bullets."""
    for entry in re.split(r"\n+(?=\S)", text):
        head, _, body = entry.partition("\n")
        names, _, kind = head.partition(" : ")
        label = f"`{names}`" + (f" ({_prose(kind)})" if kind else "")
        description = textwrap.indent(_prose(textwrap.dedent(body)), "  ").lstrip()
        yield f"- {label}: {description}" if description else f"- {label}"


def markdown(docstring: str) -> Iterator[str]:
    """Yield the paragraphs of a numpydoc docstring."""
    summary, *rest = re.split(r"^(\S.*)\n-{3,}\n", inspect.cleandoc(docstring), flags=re.MULTILINE)
    yield _prose(summary)
    for heading, text in zip(rest[::2], map(str.strip, rest[1::2])):
        yield f"**{heading}**"
        if heading == "Examples":
            yield f"```pycon\n{text}\n```"
        else:
            yield "\n".join(_entries(text)) if heading in LISTS else _prose(text)


def _members(cls: type) -> Iterator[tuple[str, Any]]:
    """Yield the documented methods and properties that our own classes give `cls`."""
    ours = [base for base in reversed(cls.__mro__) if base.__module__.startswith(rp.__name__)]
    for name in dict.fromkeys(name for base in ours for name in vars(base)):
        member = getattr(cls, name, None)
        described = inspect.isfunction(member) or isinstance(member, property)
        if described and member.__doc__ and (name == "__call__" or not name.startswith("_")):
            yield name, member


def describe(name: str, thing: Any) -> Iterator[str]:
    """Yield the paragraphs about one public name."""
    yield f"### {name}"
    yield signature(name, thing)
    yield from markdown(thing.__doc__)
    for part, member in _members(thing) if inspect.isclass(thing) else ():
        yield f"#### {name}.{part}".replace("_", r"\_" if part == "__call__" else "_")
        if inspect.isfunction(member):
            static = isinstance(inspect.getattr_static(thing, part), staticmethod)
            yield signature(part, member, bound=not static)
        yield from markdown(member.__doc__ or "")


def page() -> str:
    """Return the whole page."""
    chapters = public_names()
    index = ["| Topic | Names |", "|---|---|"]
    paragraphs = []
    for title, members in chapters.items():
        links = (f"[`{name}`](#{name.lower().replace('.', '')})" for name, _ in members)
        index.append(f"| {title} | {', '.join(links)} |")
        paragraphs += [f"## {title}", *(text for each in members for text in describe(*each))]
    return "\n\n".join([INTRODUCTION, "\n".join(index), *paragraphs]) + "\n"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if the page is out of date")
    if not parser.parse_args().check:
        PAGE.write_text(page(), "utf-8")
    elif PAGE.read_text("utf-8") != page():
        raise SystemExit("docs/api.md is not what the docstrings say: run `make api`")
