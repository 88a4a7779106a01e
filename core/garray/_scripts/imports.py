"""Imports that give the user's code a stand-in. `sys.modules` is left alone, so libraries get the real thing."""

from __future__ import annotations

import builtins
import importlib
import sys
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

from garray._scripts.either import teach_builtins
from garray._scripts.ownership import is_users, is_users_namespace
from garray._scripts.stand_ins import stand_in

_import, _import_module = builtins.__import__, importlib.import_module
after_users_import: Callable[[], None] = lambda: None  # noqa: E731


def import_statement(
    name: str, globals: Any = None, locals: Any = None, fromlist: Sequence[str] | None = (), level: int = 0
) -> ModuleType:
    """In place of `__import__`."""
    try:
        module = _import(name, globals, locals, fromlist, level)
    except BaseException as error:
        error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next  # leave this frame out
        raise
    if not isinstance(globals, dict) or "__name__" not in globals:
        return _for_user(module) if is_users(sys._getframe().f_back) else module
    if not is_users_namespace(globals):
        return module
    if not level and name.partition(".")[0] == "numpy":
        teach_builtins(globals)
    return _for_user(module)


def import_module(name: str, package: str | None = None) -> ModuleType:
    """In place of `importlib.import_module`."""
    module = _import_module(name, package)
    return _for_user(module) if is_users(sys._getframe().f_back) else module


def _for_user(module: ModuleType) -> ModuleType:
    after_users_import()
    return stand_in(module) if type(module) is ModuleType else module
