"""Fill in the tables of scipy.md from the code: `python docs/write_scipy.py`."""

import importlib
import itertools
import pkgutil
import re
from pathlib import Path

import garray.scipy
from garray.scipy._mirror import on_device
from garray_conformance.suite.scipy.bounds import BOUNDS

PAGE = Path(__file__).with_name("scipy.md")


def names():
    """What each module has of its own."""
    modules = [found.name for found in pkgutil.walk_packages(garray.scipy.__path__, "garray.scipy.") if found.ispkg]
    own = {name.removeprefix("garray.scipy."): sorted(on_device(importlib.import_module(name))) for name in modules}
    return {module: found for module, found in own.items() if found}


def _code(words):
    return " ".join(f"`{word}`" for word in words)


def page():
    bounds = [
        f"| {_code(group)} | {bound.ulp} | {bound.unit} | {'; '.join(f'{a:g} to {b:g}' for a, b in bound.ranges)} |"
        for bound, group in itertools.groupby(BOUNDS, BOUNDS.get)
    ]
    tables = {
        "names": [
            "| module | on the device |",
            "| --- | --- |",
            *(f"| `{m}` | {_code(n)} |" for m, n in names().items()),
        ],
        "bounds": ["| function | roundings | of | tested from |", "| --- | --- | --- | --- |", *bounds],
    }
    marked = r"(<!-- table: (.*?) -->\n).*?(<!-- end of table -->)"
    return re.sub(marked, lambda m: m[1] + "\n".join([*tables[m[2]], m[3]]), PAGE.read_text(), flags=re.DOTALL)


if __name__ == "__main__":
    PAGE.write_text(page())
