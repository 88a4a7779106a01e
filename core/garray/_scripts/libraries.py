"""Libraries that tell arrays and numbers by their class, and so are handed NumPy's.

Most libraries call `asarray` on what they get, and need none of this. These would take a mask for a list of labels,
make a column of objects out of scalars, or count a matrix's rows where they should count its columns.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any

from garray import garray
from garray._functions.rule.host import CONTAINERS, downloaded, replaced
from garray.scipy._host import Twin

_ENTRANCES: dict[str, tuple[str, ...] | None] = {
    "pandas": None,
    "pandas.api.typing": None,
    "pandas.core.indexing": ("_LocIndexer", "_iLocIndexer", "_AtIndexer", "_iAtIndexer"),
    "matplotlib.axes": ("Axes",),
    "matplotlib.colors": ("LightSource", "Normalize", "Colormap", "ListedColormap", "to_rgba", "to_rgb", "to_hex"),
    "matplotlib.figure": ("Figure",),
    "mpl_toolkits.mplot3d": ("Axes3D",),
    "sklearn.metrics.pairwise": None,
    "sklearn.feature_extraction.text": None,
    "statistics": None,
    "json": ("JSONEncoder",),
    "wave": ("Wave_write",),
}
"""For each module, the functions and classes to adapt; None for all that are public, as in scikit-learn."""

_ARITHMETIC = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul", "and", "or", "xor")
_SPECIAL = frozenset(
    f"__{name}__"
    for name in ("init", "new", "call", "getitem", "setitem", *(side + op for op in _ARITHMETIC for side in ("", "i")))
)
_READ_THEIR_CALLERS_VARIABLES = frozenset(("eval", "query"))
_CALL_BACK = frozenset(("apply", "map", "agg", "aggregate", "transform", "filter", "pivot_table"))

_OURS = (garray, Twin)

Change = tuple[Any, str, Any]


def changes(done: set[Any]) -> Iterator[Change]:
    """The attributes to replace in the libraries that are loaded and not yet in `done`, which this adds to."""
    sections = [f"sklearn.{name}" for name in getattr(sys.modules.get("sklearn"), "__all__", ())]
    for path, names in (dict.fromkeys(sections) | _ENTRANCES).items():
        if path in done or path not in sys.modules:
            continue
        done.add(path)
        module, package = sys.modules[path], path.partition(".")[0]
        for name in names or [name for name in vars(module) if not name.startswith("_")]:
            found = getattr(module, name, None)
            if not isinstance(found, type):
                yield from _adapted(module, name, package)
            elif names or package != "statistics":
                for kind in {kind for kind in found.__mro__ if kind.__module__.startswith(package)} - done:
                    done.add(kind)
                    for method in list(vars(kind)):
                        yield from _adapted(kind, method, package)


def _adapted(owner: Any, name: str, package: str) -> Iterator[Change]:
    found = vars(owner).get(name)
    function: Any = found.__func__ if isinstance(found, staticmethod | classmethod) else found
    is_compiled_constructor = name == "__new__" and hasattr(function, "__code__")  # as of `pandas.Timedelta`
    if not (type(function) is FunctionType or is_compiled_constructor) or not function.__module__.startswith(package):
        return
    if name not in _SPECIAL and (name.startswith(("_", "get_")) or name in _READ_THEIR_CALLERS_VARIABLES):
        return
    convert = _for_callbacks if package == "pandas" and name in _CALL_BACK else _on_host

    @functools.wraps(function)
    def given_numpys(*args: Any, **options: Any) -> Any:
        if any(map(_may_need_converting, map(type, (*args, *options.values()) if options else args))):
            return function(*convert(args), **(convert(options) if options else options))
        return function(*args, **options)

    if not isinstance(owner, type):
        given_numpys.__module__ = owner.__name__  # where a pickle will find it
    yield owner, name, given_numpys if found is function else type(found)(given_numpys)


@functools.lru_cache(maxsize=1024)
def _may_need_converting(kind: type) -> bool:
    """A library calls its own methods thousands of times for each call of the script's, mostly with none of these."""
    return issubclass(kind, (*_OURS, *CONTAINERS, FunctionType))


def _on_host(value: Any) -> Any:
    return replaced(value, _OURS, lambda x: downloaded(x) if isinstance(x, garray) else x.to_scipy())


def _for_callbacks(value: Any) -> Any:
    return replaced(_on_host(value), FunctionType, _giving_numpys)


def _giving_numpys(function: Callable[..., Any]) -> Callable[..., Any]:
    """What a callback returns goes into a column."""
    return functools.wraps(function)(lambda *args, **options: _on_host(function(*args, **options)))
