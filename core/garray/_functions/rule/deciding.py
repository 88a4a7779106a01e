"""Whether a call that is not plainly ours belongs to NumPy."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from garray._array.array import garray
from garray._array.dtypes import NotOursError, is_held
from garray._array.known import as_numpy_scalar, known_number, unwrapped
from garray._functions.rule.host import call_numpy
from garray.backend import DTYPES

Args = tuple[Any, ...]
Options = dict[str, Any]

_NUMBERS_AND_SETTINGS = frozenset((bool, int, float, complex, str, type(None), *(dtype.type for dtype in DTYPES)))
_PROTOCOLS = ("__array_ufunc__", "__array_function__", "__array_wrap__")


def _overrides_numpy(kind: type) -> bool:
    """Whether NumPy's functions let this class have its say. Other libraries' device arrays are only data to us."""
    if kind is np.ndarray or issubclass(kind, garray | np.generic | np.memmap) or kind.__module__ == "gnumpy":
        return False
    return any(hasattr(kind, name) for name in _PROTOCOLS) and not hasattr(kind, "__cuda_array_interface__")


overrides_numpy: Callable[[type], bool] = functools.lru_cache(maxsize=256)(_overrides_numpy)


def _kinds(values: Args) -> Iterator[type]:
    """The types of the arguments, and of the items of those that are sequences."""
    for value in values:
        yield type(value)
        if isinstance(value, list | tuple) and value and type(value[0]) not in (int, float):
            yield from set(map(type, value))


@dataclass(eq=False)
class Rule:
    """One function's ways to its result: ours, and NumPy's."""

    name: str
    ours: Callable[..., Any]
    numpys: Callable[..., Any]
    target: int | None = None
    """The place of an argument, other than `out`, that is written."""
    outs: slice | None = None
    """The places of `out`, where the signature does not tell."""
    converts: bool = False
    """Whether it is a way to the device, for a first argument that NumPy would make a plain array of."""
    of_numbers: bool = False
    """Whether NumPy works it out, with all its digits, if it has only numbers and gives one."""
    repeats: bool = False
    """Whether ours can see nothing of an array but its layout and contents, so that a call can be traced."""

    @functools.cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.ours)

    @functools.cached_property
    def _places(self) -> list[str]:
        """The parameters that can be given by place."""
        return [name for name, p in self.signature.parameters.items() if p.kind < p.VAR_POSITIONAL]

    def run(self, args: Args, options: Options) -> Any:
        """Our function. One that writes is atomic, however many instructions it records."""
        for x in self.written(args, options):
            if isinstance(x, garray):
                return x._tape.atomically(functools.partial(self.ours, *args, **options))
        return self.ours(*args, **options)

    def call(self, args: Args, options: Options) -> Any:
        """The result of a call with any arguments at all."""
        if "like" in options:
            return self._like(args, options)
        if self._is_numpys(args, options):
            return self.hand_over(args, options)
        if self.of_numbers and (number := self._of_numbers(args, options)) is not None:
            return number
        try:
            return self.run(args, options)
        except Exception as error:
            if not self.excuses(error, args, options):
                raise
        return self.hand_over(args, options)

    def excuses(self, error: Exception, args: Args, options: Options) -> bool:
        """Whether our function failed for something that garray lacks: a dtype, a case or an argument."""
        if options.get("device") is not None:
            return False
        if isinstance(error, NotOursError) or (not self.converts and any(map(_is_text, (*args, *options.values())))):
            return True
        if self._is_numpys(args, options):  # in a place where no array was looked for
            return True
        if not isinstance(error, TypeError):
            return False
        try:
            self.signature.bind(*args, **options)
        except TypeError:
            return True
        return False

    def hand_over(self, args: Args, options: Options) -> Any:
        return call_numpy(self.name, self.numpys, args, options, self.written(args, options))

    def written(self, args: Args, options: Options) -> list[Any]:
        """The arguments that the call writes to."""
        if self.outs is not None:
            found = [*args[self.outs], options.get("out")]
        else:
            named = dict(zip(self._places, args)) | options
            found = [named.get("out"), None if self.target is None else named.get(self._places[self.target])]
        return [x for each in found for x in (each if isinstance(each, tuple) else (each,))]

    def _is_numpys(self, args: Args, options: Options) -> bool:
        values = (*args, *options.values())
        kinds = set(_kinds(values[self.converts :]))
        if any(map(overrides_numpy, kinds)):
            return True
        if not any(issubclass(kind, np.ndarray) for kind in kinds):
            return False
        if not self.converts and any(isinstance(x, np.ndarray) and not is_held(x.dtype) for x in values):
            return True
        return any(isinstance(x, np.ndarray) for x in self.written(args, options))

    def _of_numbers(self, args: Args, options: Options) -> Any:
        values = _as_numbers([*args, *options.values()])
        if values is None:
            return None
        with np.errstate(all="ignore"):
            result = self.numpys(*values[: len(args)], **dict(zip(options, values[len(args) :])))
        parts: list[Any] = [np.asarray(part) for part in (result if type(result) is tuple else (result,))]
        if any(part.ndim or not is_held(part.dtype) for part in parts):
            return None
        of_doubles = _has_double([*args, *options.values()])
        numbers = tuple([known_number(part[()], of_doubles) for part in parts])
        return numbers if type(result) is tuple else numbers[0]

    def _like(self, args: Args, options: Options) -> Any:
        if self.name not in _TAKE_LIKE:
            return self.ours(*args, **options)
        rest = dict(options)
        like = rest.pop("like")
        if like is None:
            return self.call(args, rest)
        if not isinstance(like, garray):
            return self.hand_over(args, options)
        with like.device:
            return self.call(args, rest)


_TAKE_LIKE = frozenset((
    "arange", "array", "asanyarray", "asarray", "ascontiguousarray", "asfortranarray", "empty", "eye", "frombuffer",
    "fromfile", "fromfunction", "fromiter", "fromstring", "full", "genfromtxt", "identity", "loadtxt", "ones",
    "require", "tri", "zeros",
))  # fmt: skip
TAKE_MORE = _TAKE_LIKE | {"matmul", "matvec", "vecmat", "vecdot"}
"""The functions to which NumPy gives arguments that ours lack. The others are spared a dictionary at each call."""


def _as_numbers(values: Sequence[Any], depth: int = 2) -> Any:
    """Numbers, settings and flat lists of numbers, as NumPy takes them. None if there is anything else."""
    if _NUMBERS_AND_SETTINGS.issuperset(map(type, values)):
        return values
    found = []
    for value in map(as_numpy_scalar, values):
        if type(value) is list or type(value) is tuple:
            value = _as_numbers(value, depth - 1) if depth > 1 else None
            if value is None:
                return None
        elif type(value) not in _NUMBERS_AND_SETTINGS:
            return None
        found.append(value)
    return found


def _has_double(values: Sequence[Any]) -> bool:
    """Whether a scalar among the values, or in their lists, brings double precision."""
    kinds = set(map(type, values))
    if garray in kinds:
        kinds = set(map(type, map(unwrapped, values)))
    if np.float64 in kinds or np.complex128 in kinds:
        return True
    return (list in kinds or tuple in kinds) and any(_has_double(x) for x in values if type(x) in (list, tuple))


def _is_text(value: Any) -> bool:
    return isinstance(value, list | tuple) and bool(value) and isinstance(value[0], str | bytes)
