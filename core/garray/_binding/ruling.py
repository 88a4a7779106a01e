"""Putting the rule in front of the public functions and the array's methods."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from garray._functions.rule.deciding import Rule
from garray._functions.rule.front import ruled

WRITE_THEIR_FIRST = frozenset(("copyto", "fill_diagonal", "place", "put", "put_along_axis", "putmask"))
_CONVERTERS = frozenset((
    "array", "asarray", "asanyarray", "asarray_chkfinite", "ascontiguousarray", "asfortranarray", "from_dlpack",
))  # fmt: skip
_HOST_ALREADY = frozenset(("save", "savez", "savez_compressed", "savetxt", "load", "loadtxt", "genfromtxt"))
_ONLY_LOOK = frozenset(("isscalar", "iterable", "shares_memory", "may_share_memory", "errstate", "seterr", "geterr"))
_OF_NUMBERS = frozenset((
    "round", "around", "fix", "clip", "where", "sinc", "i0", "angle", "real", "imag", "nan_to_num", "isclose", "interp",
    "polyval", "sum", "prod", "min", "max", "ptp", "mean", "average", "var", "std", "median", "quantile", "percentile",
    "nansum", "nanprod", "nanmin", "nanmax", "nanmean", "nanvar", "nanstd", "nanmedian", "nanquantile", "nanpercentile",
    "argmin", "argmax", "dot", "vdot", "inner", "trapezoid", "norm", "vector_norm",
))  # fmt: skip
_NOT_REPEATED = frozenset(("as_strided", "require"))
"""They look at where an array lies in its storage, or at whether it owns that."""
_OF_THE_ARRAY_ALONE = frozenset((
    "copy", "reshape", "transpose", "flatten", "ravel", "squeeze", "swapaxes", "diagonal", "nonzero", "conj",
    "conjugate", "fill",
))  # fmt: skip


def _numpys(path: str, /, *args: Any, **options: Any) -> Any:
    return operator.attrgetter(path)(np)(*args, **options)  # not before, since `numpy.fft` is imported on demand


def _numpys_clip(a: Any, *bounds_and_out: Any, **options: Any) -> Any:
    """By place, NumPy takes both bounds or neither."""
    return np.clip(a, **dict(zip(("min", "max", "out"), bounds_and_out)), **options)


def _numpys_method(name: str, host: Any, /, *args: Any, **options: Any) -> Any:
    return getattr(host, name)(*args, **options)


def rule_functions(module: ModuleType) -> None:
    """Replace each function that NumPy has too. Inside the core, functions call each other without the rule."""
    prefix = f"{module.__name__}.".removeprefix("garray.")
    fronts: dict[FunctionType, Callable[..., Any]] = {}
    for name, ours in sorted(vars(module).items(), key=lambda item: item[0] != getattr(item[1], "__name__", "")):
        if type(ours) is not FunctionType or name.startswith("_") or not (prefix or name in vars(np)):
            continue
        if ours.__module__.startswith("garray") and name not in _ONLY_LOOK:
            if ours not in fronts:  # else an alias
                target = 0 if name in WRITE_THEIR_FIRST else None
                converts = name in _CONVERTERS or name in _HOST_ALREADY
                numpys = _numpys_clip if name == "clip" else functools.partial(_numpys, prefix + name)
                rule = Rule(prefix + name, ours, numpys, target, converts=converts, of_numbers=name in _OF_NUMBERS)
                rule.repeats = not converts and name not in _NOT_REPEATED
                fronts[ours] = ruled(rule)
                fronts[ours].__module__ = module.__name__  # where pickles look for it
            setattr(module, name, fronts[ours])


def ruled_method(name: str, ours: Callable[..., Any]) -> Callable[..., Any]:
    if name in ("sort", "partition"):  # they read the array and then write it
        return functools.wraps(ours)(lambda x, *args, **options: x._tape.atomically(lambda: ours(x, *args, **options)))
    if name in _OF_THE_ARRAY_ALONE:
        return ours
    numpys, target = functools.partial(_numpys_method, name), 0 if name == "put" else None
    return ruled(Rule(f"ndarray.{name}", ours, numpys, target, of_numbers=name in ("round", "clip"), repeats=True))
