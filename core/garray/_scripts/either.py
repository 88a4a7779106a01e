"""What a script means by `np.ndarray`, `isinstance` and `hasattr`: an array, or a scalar, of either kind."""

from __future__ import annotations

import abc
import functools
import sys
from collections.abc import Callable
from types import GenericAlias, MethodDescriptorType, WrapperDescriptorType
from typing import Any

import numpy as np

import garray as ga
from garray._functions.rule.host import replaced
from garray._scripts.ownership import is_users


class _Either(abc.ABCMeta):
    def __new__(cls, name: str, bases: tuple[type, ...], namespace: dict[str, Any], **options: Any) -> Any:
        if not bases:
            return super().__new__(cls, name, bases, namespace)
        # Only NumPy's arrays keep their class through views and arithmetic, so a subclass is one of NumPy's.
        bases = tuple(np.ndarray if base is ndarray else base for base in bases)
        return type(name, bases, {"view": _view, **namespace}, **options)

    def __call__(cls, shape: Any, dtype: Any = None, *args: Any, **options: Any) -> Any:
        if args or options.keys() - {"order"}:
            return np.ndarray(shape, dtype, *args, **options)
        return ga.empty(shape, dtype, **options)

    def __instancecheck__(cls, instance: Any) -> bool:
        return not ga.isscalar(instance) if isinstance(instance, ga.garray) else isinstance(instance, np.ndarray)

    def __eq__(cls, other: object) -> bool:
        """For the script's `type(x) == np.ndarray`. To a library's table of classes, it is one more class."""
        return other is cls or ((other is np.ndarray or other is ga.garray) and is_users(sys._getframe(1)))

    __hash__ = type.__hash__

    def __getattribute__(cls, name: str) -> Any:
        """For `np.ndarray.flatten(x)`, and a subclass's `np.ndarray.__new__(cls, ...)`."""
        numpys = vars(np.ndarray).get(name)
        if isinstance(numpys, MethodDescriptorType | WrapperDescriptorType):
            return _unbound(name)
        return numpys if name == "__new__" or (numpys and name[0] != "_") else super().__getattribute__(name)

    def __repr__(cls) -> str:
        return repr(np.ndarray)


def _view(array: Any, *args: Any, **options: Any) -> Any:
    """For a subclass's `self.view(np.ndarray)`."""
    args, options = replaced((args, options), _Either, lambda _: np.ndarray)
    return np.ndarray.view(array, *args, **options)


@functools.cache
def _unbound(name: str) -> Callable[..., Any]:
    def method(array: Any, /, *args: Any, **kwargs: Any) -> Any:
        return getattr(ga.garray if isinstance(array, ga.garray) else np.ndarray, name)(array, *args, **kwargs)

    return method


class ndarray(metaclass=_Either):
    """`numpy.ndarray` and `garray.garray` both."""

    __class_getitem__: Any = classmethod(GenericAlias)


ndarray.register(np.ndarray)
ndarray.register(ga.garray)


def _is_instance(value: Any, kinds: Any, /) -> bool:
    """`isinstance`, to which a garray that stands for a scalar is that scalar: a `float`, and not iterable."""
    if type(value) is ga.garray and kinds is not ga.garray and ga.isscalar(value):
        value = value.dtype.type()
    return isinstance(value, kinds)


def _has_attribute(value: Any, name: str, /) -> bool:
    """`hasattr`, to which a garray that stands for a scalar has no `__len__` or `__iter__`."""
    is_scalar = type(value) is ga.garray and ga.isscalar(value)
    return (not is_scalar or hasattr(value.dtype.type, name)) and hasattr(value, name)


def teach_builtins(namespace: dict[str, Any]) -> None:
    """Give a module of the user's these two, unless it has its own."""
    namespace.setdefault("isinstance", _is_instance)
    namespace.setdefault("hasattr", _has_attribute)
