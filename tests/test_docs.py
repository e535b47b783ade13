"""The code in the README, manual and docstrings runs."""

import doctest
import re

import numpy as np
import pytest
from support.manual import ROOT, code_of, run_page

import roipool_native as rp

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PUBLIC = [getattr(rp, name) for name in rp.__all__ if name != "ascend"] + [
    getattr(rp.ascend, name) for name in rp.ascend.__all__
]


@pytest.mark.parametrize("page", list(filter(code_of, PAGES)), ids=lambda page: page.name)
def test_page_runs(page):
    assert run_page(page)["rp"] is rp


def test_links_lead_somewhere():
    links = [
        page.parent / target
        for page in PAGES
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    ]
    assert links
    assert [link for link in links if not link.exists()] == []


@pytest.mark.parametrize("public", PUBLIC, ids=lambda public: public.__name__)
def test_docstring_has_an_example_that_holds(public):
    runner = doctest.DocTestRunner()
    for test in doctest.DocTestFinder().find(public, globs={"np": np, "rp": rp}):
        runner.run(test)
    assert runner.tries > 0
    assert runner.failures == 0
