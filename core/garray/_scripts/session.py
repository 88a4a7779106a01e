"""What changes in a process while it runs a NumPy program on garray, and in the processes that it starts."""

from __future__ import annotations

import builtins
import copyreg
import importlib
import multiprocessing.spawn
import os
import warnings
from contextlib import ExitStack
from typing import Any

import garray as ga
from garray._functions.rule.host import downloaded
from garray._runtime import devices, site
from garray._scripts import draws, imports, libraries, ownership, workers
from garray.backend import settings

_undo = ExitStack()
_adapted: set[Any] = set()


def configure(device: str | None, precision: int | None) -> None:
    """Precision is 64 unless it is chosen. The environment takes both choices on to child processes."""
    wanted = str(precision or os.environ.get("GARRAY_PRECISION", "").strip() or 64)
    if devices.started and wanted != str(settings().precision):
        raise ValueError(
            f"garray has already made arrays at precision {settings().precision}. Load it before any is made, "
            f"or set GARRAY_PRECISION={settings().precision} to go on at that precision."
        )
    os.environ["GARRAY_PRECISION"] = wanted
    settings.cache_clear()
    if name := device or settings().backend:
        os.environ["GARRAY_BACKEND"] = name
        settings.cache_clear()
        ga.set_device(ga.device(None if name == "auto" else name))


def begin(root: str, fast_random: bool) -> None:
    """From now on `__main__`, and the modules under `root`, get garray when they import NumPy."""
    end()
    ownership.set_root(root)
    _replace(site, "is_named", ownership.is_users)
    _replace(draws, "fast", fast_random)
    _replace(builtins, "__import__", imports.import_statement)
    _replace(importlib, "import_module", imports.import_module)
    _replace(imports, "after_users_import", _adapt_libraries)
    _undo.callback(_adapted.clear)
    _adapt_libraries()
    # What the program prints and saves is what it would under NumPy, and opens where there is no garray.
    _replace(ga.garray, "__repr__", lambda array: repr(downloaded(array)))
    copyreg.pickle(ga.garray, lambda array: downloaded(array).__reduce__())
    _undo.callback(copyreg.dispatch_table.pop, ga.garray)
    warnings.filterwarnings("ignore", category=ga.HostFallbackWarning, append=True)
    _replace(workers, "enabled", True)
    prepare, again = multiprocessing.spawn.get_preparation_data, workers.OnArrival(begin, root, fast_random)
    _replace(multiprocessing.spawn, "get_preparation_data", lambda name: {**prepare(name), "garray": again})


def end() -> None:
    _undo.close()


def _replace(owner: Any, name: str, value: Any) -> None:
    _undo.callback(setattr, owner, name, vars(owner)[name])
    setattr(owner, name, value)


def _adapt_libraries() -> None:
    for change in list(libraries.changes(_adapted)):
        _replace(*change)
