"""`garray new-backend`: write a plugin that works, to be changed into one for new hardware."""

from __future__ import annotations

import re
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from string import Template

from garray._runtime.plugins import BACKEND_NAME, plugins
from garray.backend import API_VERSION

_FILES = {
    "pyproject.toml": "pyproject.toml",
    "README.md": "README.md",
    "plugin.py": "{module}/__init__.py",
    "device.py": "{module}/device.py",
    "test_conformance.py": "tests/test_conformance.py",
}


def write_backend(name: str, parent: Path) -> Path:
    """Write `garray-NAME` in `parent` and return it. Raises `ValueError` or `OSError`, and never overwrites."""
    module, folder = f"garray_{name.replace('-', '_')}", parent / f"garray-{name}"
    if not BACKEND_NAME.fullmatch(name):
        raise ValueError(f"{name!r} cannot name a backend. Use lower-case letters and digits, as in metal or web-gpu2.")
    if name == "auto" or name in plugins().backends or find_spec(module):
        raise ValueError(f"the name {name!r} is taken. Choose another.")
    if folder.exists() or folder.is_symlink():
        raise FileExistsError(f"{folder} exists already. Move it, or choose another name.")
    words = {"name": name, "module": module, "Name": re.sub("[-_]", "", name.title()), "api_version": API_VERSION}
    folder.mkdir()
    for template, target in _FILES.items():
        path = folder / target.format(module=module)
        path.parent.mkdir(exist_ok=True)
        text = (files(__name__) / f"{template}.template").read_text(encoding="utf-8")
        path.write_text(Template(text).substitute(words), encoding="utf-8")
    return folder
