"""garrays as pandas' labels, positions and masks.

pandas tells an integer or a mask by its C type, and has no protocol by which another type can say that it is one. So
the places where keys come in are wrapped, to give it NumPy's value for a garray. No other key is touched.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import ModuleType
from typing import Any

from garray._array.array import garray


def _as_key(key: Any) -> Any:
    kind = type(key)
    if kind is garray:
        return key.item() if key._layout.is_scalar else key.__array__()
    if kind is slice and garray in (type(key.start), type(key.stop), type(key.step)):
        return slice(_as_key(key.start), _as_key(key.stop), _as_key(key.step))
    if (kind is tuple or kind is list) and garray in map(type, key):
        return kind(map(_as_key, key))
    return key


def _taking_keys(function: Callable[..., Any], place: int) -> Callable[..., Any]:
    @functools.wraps(function)
    def converting(*args: Any, **options: Any) -> Any:
        return function(*args[:place], _as_key(args[place]), *args[place + 1 :], **options)

    return converting


def _adapt(pandas: ModuleType) -> None:
    common, indexing = sys.modules.get("pandas.core.common"), sys.modules.get("pandas.core.indexing")
    indexes = (pandas.Index, pandas.RangeIndex, pandas.MultiIndex)
    # `[]`, `loc` and `iloc` pass every key through `apply_if_callable`. These are private, and so may be gone.
    places = [(common, "apply_if_callable", 0)]
    places += [(kind, "__getitem__", 1) for kind in (*indexes, getattr(indexing, "_ScalarAccessIndexer", None))]
    for holder, name, place in places:
        if hasattr(holder, name):
            setattr(holder, name, _taking_keys(getattr(holder, name), place))


class _OnImport:
    """Lets the other finders find pandas, and adapts it once it has loaded."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name != "pandas":
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in later)), None)
        if spec and type(spec.loader) is SourceFileLoader:
            spec.loader = _Adapting(spec.loader.name, spec.loader.path)
        return spec


class _Adapting(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _adapt(module)


def teach_pandas() -> None:
    """Now, if pandas has been imported, and else when it is."""
    if hasattr(sys.modules.get("pandas"), "Index"):
        _adapt(sys.modules["pandas"])
    else:
        sys.meta_path.insert(0, _OnImport())
