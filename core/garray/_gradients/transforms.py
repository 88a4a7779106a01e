"""`grad`, `value_and_grad` and `vjp`: the arguments and results of a pass, as the user sees them."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import garray as ga
from garray._gradients import engine
from garray._gradients.passes import Pass
from garray._gradients.recording import recording_of
from garray._gradients.trees import leaves_like, leaves_of, with_leaves

Array = ga.garray


def grad(f: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False) -> Callable[..., Any]:
    """The function that gives the gradient of `f`, which returns one real number, by the arguments at `argnums`.

    With `has_aux`, `f` returns `(value, aux)` and the new function `(gradient, aux)`.
    """
    places = _places(argnums)

    @functools.wraps(f)
    def gradient(*args: Any, **options: Any) -> Any:
        call, found = _differentiated(f, places, has_aux, args, options)
        return (found, call.aux()) if has_aux else found

    return gradient


def value_and_grad(
    f: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Callable[..., tuple[Any, Any]]:
    """As `grad`, but the new function gives `(value, gradient)`, or with `has_aux`, `((value, aux), gradient)`."""
    places = _places(argnums)

    @functools.wraps(f)
    def value_and_gradient(*args: Any, **options: Any) -> tuple[Any, Any]:
        call, found = _differentiated(f, places, has_aux, args, options)
        return (call.value(), call.aux()) if has_aux else call.value(), found

    return value_and_gradient


def vjp(f: Callable[..., Any], *arguments: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """`(f(*arguments), pullback)`, and with `has_aux` also `aux`.

    `pullback(cotangent)` takes weights that are arranged as the value is. It gives a tuple with the gradient of the
    weighted sum by each argument, and may be called many times.
    """
    call = _Call(f, arguments, has_aux, lasting=True)
    models = [(x.shape, x.dtype, x.device) for x in call.forward.results]

    def pullback(cotangent: Any) -> tuple[Any, ...]:
        given = leaves_like(call.arrangement, cotangent, "The cotangent")
        return call.gradients([None if g is None else _cotangent(g, *model) for g, model in zip(given, models)])

    return (call.value(), pullback, call.aux()) if has_aux else (call.value(), pullback)


def _places(argnums: int | Sequence[int]) -> int | tuple[int, ...]:
    return tuple(map(operator.index, argnums)) if isinstance(argnums, Sequence) else operator.index(argnums)


def _differentiated(
    f: Callable[..., Any], argnums: int | tuple[int, ...], has_aux: bool, args: tuple[Any, ...], options: dict[str, Any]
) -> tuple[_Call, Any]:
    places = argnums if isinstance(argnums, tuple) else (argnums,)
    if not all(-len(args) <= place < len(args) for place in places):
        raise TypeError(f"argnums={argnums} names an argument beyond the {len(args)} that were given by position.")
    places = tuple([place % len(args) for place in places])
    if len(set(places)) < len(places):
        raise ValueError(f"argnums={argnums} names an argument twice.")

    def of_chosen(*chosen: Any) -> Any:
        given = dict(zip(places, chosen))
        return f(*[given.get(place, x) for place, x in enumerate(args)], **options)

    constants = [x for place, x in enumerate(args) if place not in places]
    call = _Call(of_chosen, tuple([args[place] for place in places]), has_aux, False, [*constants, *options.values()])
    results = call.forward.results
    if call.arrangement is not _LEAF or results[0].ndim or results[0].dtype.kind != "f":
        found = f"{results[0].dtype} of shape {results[0].shape}" if call.arrangement is _LEAF else "several or none"
        raise TypeError(
            f"A gradient needs a function that returns one real float, and this returned {found}. "
            "Sum the result, or use has_aux=True or garray.vjp."
        )
    gradients = call.gradients([ga.ones_like(results[0])])
    return call, gradients if isinstance(argnums, tuple) else gradients[0]


_LEAF = object()
_TYPED = Array, np.ndarray, np.generic


class _Call:
    """A call of the user's function. NumPy's arrays among the arguments go to the device, and results come back."""

    def __init__(
        self, f: Callable[..., Any], args: tuple[Any, ...], has_aux: bool, lasting: bool, constants: Sequence[Any] = ()
    ) -> None:
        leaves = leaves_of(args)
        typed = [x for x in (*leaves, *constants) if isinstance(x, _TYPED)]
        arrays = [_argument(leaf, typed) for leaf in leaves]
        self._from_host = [not isinstance(leaf, Array) and isinstance(leaf, _TYPED) for leaf in leaves]
        self._on_host = any(self._from_host) and not any(isinstance(leaf, Array) for leaf in leaves)
        self._arguments = with_leaves(args, [_LEAF] * len(leaves))

        def on_arrays(copies: list[Array]) -> tuple[list[Array], Any]:
            value, aux = _pair(f(*with_leaves(args, copies))) if has_aux else (f(*with_leaves(args, copies)), None)
            results = leaves_of(value)
            self.arrangement = with_leaves(value, [_LEAF] * len(results))
            return [x if isinstance(x, Array) else _constant(x) for x in results], aux

        self.forward = Pass(on_arrays, arrays, lasting)
        for place, x in self.forward.written.items():
            _write_back(leaves[place], x, [*leaves[:place], *leaves[place + 1 :], *leaves_of(constants)])

    def value(self) -> Any:
        return with_leaves(self.arrangement, [_delivered(x, self._on_host) for x in self.forward.results])

    def aux(self) -> Any:
        aux = self.forward.other
        return with_leaves(aux, [_delivered(x, True) for x in leaves_of(aux)]) if self._on_host else aux

    def gradients(self, cotangents: Sequence[Array | None]) -> tuple[Any, ...]:
        found = self.forward.backward(cotangents)
        on_host = [self._on_host or own for own in self._from_host]
        return with_leaves(self._arguments, map(_delivered, found, on_host))


def _argument(leaf: Any, typed: Sequence[Any]) -> Array:
    """A Python number takes the device of the arrays beside it, and double precision if one of them has that."""
    if isinstance(leaf, Array) and leaf.dtype.kind in "fc":
        return leaf
    if not isinstance(leaf, Array | np.generic | float | complex | int) and type(leaf) not in (np.ndarray, np.memmap):
        raise TypeError(
            f"A gradient is by arrays and numbers, or tuples, lists and dicts of them, not by a {type(leaf).__name__}."
        )
    dtype = leaf.dtype if isinstance(leaf, Array) else np.asarray(leaf).dtype
    if dtype.kind not in "fc":
        raise TypeError(f"A gradient is by floats, and an argument is {dtype}. Write 2.0 for 2, or use astype(float).")
    device = next((x.device for x in typed if isinstance(x, Array)), None)
    if isinstance(leaf, np.ndarray):
        x = ga.asarray(leaf, device=device)
        x.flags.writeable = leaf.flags.writeable
        return x
    keeps_digits = isinstance(leaf, np.generic) or any(x.dtype.char in "dD" for x in typed)
    return ga.asarray(leaf, dtype if keeps_digits else None, device=device)[()]


def _pair(returned: Any) -> tuple[Any, Any]:
    if not isinstance(returned, tuple | list) or len(returned) != 2:
        raise TypeError(f"With has_aux=True the function must return (value, aux), not a {type(returned).__name__}.")
    return returned[0], returned[1]


def _constant(result: Any) -> Array:
    if not isinstance(result, np.ndarray | np.generic | float | complex | int):
        raise TypeError(f"The function returned a {type(result).__name__}, which has no gradient. See has_aux.")
    return ga.asarray(result) if isinstance(result, np.ndarray) else ga.asarray(result)[()]


def _cotangent(given: Any, shape: tuple[int, ...], dtype: engine.DType, device: ga.Device) -> Array | None:
    if dtype.kind not in "fc":
        return None
    g = ga.asarray(given, dtype, device=device)
    if g.shape != shape:
        raise ValueError(f"A cotangent has the shape {g.shape}, but the value that it is for has {shape}.")
    return g


def _write_back(argument: Any, written: Array, others: Sequence[Any]) -> None:
    """Leave an argument as a plain call would. That call would have seen the write through any other view of it."""
    module: Any = ga if isinstance(argument, Array) else np
    if any(type(other) is type(argument) and module.shares_memory(argument, other) for other in others):
        raise ValueError(
            "The function writes to an argument that it is differentiated by, and that shares memory with another "
            "argument. Pass a copy of one of them."
        )
    argument[...] = written


def _delivered(x: Any, on_host: bool) -> Any:
    """What an outer gradient depends on has to stay on the device."""
    if not (on_host and isinstance(x, Array)) or recording_of([x]):
        return x
    return x.get() if x.ndim else x.get()[()]
