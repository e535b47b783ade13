"""The Python blocks of the manual's pages."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def code_of(page):
    return "\n".join(re.findall(r"^```python\n(.*?)^```", page.read_text(), re.S | re.M))


def run_page(page):
    namespace = {}
    exec(compile(code_of(page), str(page), "exec"), namespace)
    return namespace
