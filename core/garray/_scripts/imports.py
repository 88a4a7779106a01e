"""Imports that give the user's code a stand-in. `sys.modules` is left alone, so libraries get the real thing."""

from __future__ import annotations

import builtins
import importlib
import sys
from collections.abc import Sequence
from types import ModuleType
from typing import Any

from garray._scripts.ownership import is_users, is_users_namespace
from garray._scripts.stand_ins import REPLACED, stand_in

_import, _import_module = builtins.__import__, importlib.import_module


def import_statement(
    name: str, globals: Any = None, locals: Any = None, fromlist: Sequence[str] | None = (), level: int = 0
) -> ModuleType:
    """In place of `__import__`."""
    try:
        module = _import(name, globals, locals, fromlist, level)
    except BaseException as error:
        error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next  # leave this frame out
        raise
    if level or name.partition(".")[0] not in REPLACED:
        return module
    named = isinstance(globals, dict) and "__name__" in globals
    return stand_in(module) if (is_users_namespace(globals) if named else is_users(sys._getframe().f_back)) else module


def import_module(name: str, package: str | None = None) -> ModuleType:
    """In place of `importlib.import_module`."""
    module = _import_module(name, package)
    return stand_in(module) if is_users(sys._getframe().f_back) else module
