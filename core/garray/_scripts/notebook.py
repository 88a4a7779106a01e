"""`%load_ext garray`."""

from __future__ import annotations

import os
import sys
from types import ModuleType
from typing import Any

import garray as ga
from garray._scripts import session
from garray._scripts.either import teach_builtins
from garray._scripts.stand_ins import StandIn, stand_in


def load_ipython_extension(shell: Any) -> None:
    """From here on the notebook's `numpy` is garray, also where it has been imported already."""
    session.configure(None, None)
    session.begin(os.getcwd(), fast_random=False)
    shell.user_ns.update({name: stand_in(x) for name, x in shell.user_ns.items() if type(x) is ModuleType})
    teach_builtins(shell.user_ns)
    shell.events.register("post_execute", _finish_cell)


def unload_ipython_extension(shell: Any) -> None:
    """Give the notebook NumPy back. Arrays and the precision stay as they are."""
    session.end()
    shell.user_ns.update({name: sys.modules[x.__name__] for name, x in shell.user_ns.items() if type(x) is StandIn})
    shell.events.unregister("post_execute", _finish_cell)


def _finish_cell() -> None:
    """A cell's time and its errors belong to that cell."""
    ga.synchronize()
