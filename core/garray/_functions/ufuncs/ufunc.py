"""Ufuncs as objects: NumPy's calling conventions around an elementwise function."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from garray._array.array import garray, new_array
from garray._array.coercion import as_arrays, asarray, from_host, tape_among
from garray._array.copies import assign, copy_as
from garray._array.dtypes import DType, NotOursError, as_dtype
from garray._array.elementwise import CHOOSE, Elementwise, Signature, loops_of
from garray._array.folds import Axes
from garray._array.inline_cache import Ufunc
from garray._array.views import broadcast
from garray._functions.arguments import as_mask, require_out
from garray._functions.rule.deciding import Rule
from garray._functions.rule.front import ruled
from garray._functions.ufuncs import ufunc_methods
from garray._record.layout import axis_order, new_layout
from garray._record.program import Value
from garray._runtime.devices import started

__all__ = ["ufunc"]

Result = TypeVar("Result", bound=garray | tuple[garray, garray])
_NUMERIC = frozenset((garray, bool, int, float, complex, np.int64, np.float32, np.float64))
_OPTIONS = frozenset(("out", "where", "dtype", "casting", "order", "subok"))


class ufunc(Ufunc, Generic[Result]):
    """An elementwise function with NumPy's calling conventions.

    A call takes `out`, `where`, `dtype`, `casting`, `order` and `subok`.
    """

    __module__ = "garray"

    __name__: str
    nin: int
    nout: int
    identity: Any
    signature = None

    def __init__(
        self,
        name: str,
        nin: int,
        *parts: Callable[..., garray],
        doc: str,
        identity: Any = None,
        model: np.ufunc | None = None,
    ) -> None:
        """There is a part for each output, called as an `Elementwise` is. `model` takes the calls that are not ours."""
        self.__name__, self.__doc__, self.nin, self.nout, self.identity = name, doc, nin, len(parts), identity
        super().__init__(name, nin if len(parts) == 1 else -1, model)
        self._parts = parts
        self._rule = model and Rule(name, self._ours, model, outs=slice(nin, None), of_numbers=self.nout > 1)

    @property
    def nargs(self) -> int:
        return self.nin + self.nout

    @property
    def types(self) -> list[str]:
        """NumPy's loops."""
        return self._model.types if self._model else []

    @property
    def ntypes(self) -> int:
        return len(self.types)

    def __repr__(self) -> str:
        return f"<ufunc {self.__name__!r}>"

    def __reduce__(self) -> str:
        return self.__name__

    if TYPE_CHECKING:

        def __call__(self, *args: Any, **options: Any) -> Result: ...

    def _call(self, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
        """A call with any arguments at all."""
        if not options and len(args) == self.nin and self.nout == 1 and _NUMERIC.issuperset(map(type, args)):
            return self._parts[0](*args)
        return self._rule.call(args, options) if self._rule else self._ours(*args, **options)

    def _ours(self, *args: Any, **options: Any) -> Any:
        if not options and len(args) == self.nin and self.nout == 1:
            return self._parts[0](*args)
        for unknown in options.keys() - _OPTIONS:
            raise NotOursError(f"{self.__name__}() got an unexpected keyword argument {unknown!r}")
        inputs = args[: self.nin]
        outs = self._outputs(args, options)
        where, order = options.get("where", True), options.get("order") or "K"
        dtype = None if options.get("dtype") is None else as_dtype(options["dtype"])
        casting = options.get("casting", "same_kind")
        if where is True and self.nout == 1 and outs[0] is not None:
            return self._parts[0](*inputs, out=outs[0], dtype=dtype, casting=casting)

        tape = tape_among((*inputs, *outs, where))
        if any(isinstance(x, garray) for x in inputs):
            inputs = self._masked(inputs, where)
        with started[tape.name]:
            # Each result is whole before any output is written, since an output may be an input or the mask.
            drafts = [
                None if out is None else new_array(tape, new_layout(out.shape, out.dtype, axis_order(out._layout, "K")))
                for out in outs
            ]
            results = [part(*inputs, out=x, dtype=dtype, casting=casting) for part, x in zip(self._parts, drafts)]
        mask = None if where is True else as_mask(where, tape)
        if mask is not None and self.nout > 1:
            mask = copy_as(mask)  # it may be the first output
        for place, (result, out) in enumerate(zip(results, outs)):
            if out is not None:
                assign(out, result if mask is None else CHOOSE(broadcast(mask, out.shape), result, out))
                results[place] = out
                continue
            if mask is not None:
                result = CHOOSE(mask, result, result.dtype.type(0))
            results[place] = asarray(result, order=order) if result.ndim or options.get("out") is ... else result
        return results[0] if self.nout == 1 else tuple(results)

    def _masked(self, inputs: tuple[Any, ...], where: Any) -> tuple[Any, ...]:
        """An element that `where` leaves out must raise nothing, and only a negative integer exponent can."""
        if where is True or self.__name__ != "power" or np.isscalar(inputs[1]):
            return inputs
        tape = tape_among(inputs)
        exponent = inputs[1] if isinstance(inputs[1], garray) else from_host(inputs[1], None, tape)
        return (inputs[0], CHOOSE(where, exponent, 0)) if exponent.dtype.kind == "i" else inputs

    def _outputs(self, args: tuple[Any, ...], options: dict[str, Any]) -> list[garray | None]:
        if not self.nin <= len(args) <= self.nargs:
            raise TypeError(
                f"{self.__name__}() takes from {self.nin} to {self.nargs} positional arguments "
                f"but {len(args)} were given"
            )
        outs = args[self.nin :]
        if "out" in options:
            if outs:
                raise TypeError("cannot specify 'out' as both a positional and keyword argument")
            out = options["out"]
            if isinstance(out, tuple):
                if len(out) != self.nout:
                    raise ValueError("The 'out' tuple must have exactly one entry per ufunc output")
                outs = out
            elif out is not None and out is not ...:
                if self.nout > 1:
                    raise TypeError("'out' must be a tuple of arrays")
                outs = (out,)
        return [None if out is None else require_out(out) for out in outs] + [None] * (self.nout - len(outs))

    def _require_binary(self, method: str) -> None:
        if self.nin != 2:
            raise ValueError(f"{method} only supported for binary functions")
        if self.nout != 1 and method != "outer":
            raise ValueError(f"{method} only supported for functions returning a single value")

    def reduce(
        self,
        array: Any,
        axis: Axes = 0,
        dtype: DTypeLike | None = None,
        out: Any = None,
        keepdims: bool = False,
        initial: Any = None,
        where: Any = True,
    ) -> garray:
        """Combine the elements along axes."""
        self._require_binary("reduce")
        return ufunc_methods.reduce(self, array, axis, dtype, out, keepdims, initial, where)

    def accumulate(self, array: Any, axis: int = 0, dtype: DTypeLike | None = None, out: Any = None) -> garray:
        """The running combination along an axis."""
        self._require_binary("accumulate")
        return ufunc_methods.accumulate(self, array, axis, dtype, out)

    def reduceat(
        self, array: Any, indices: Any, axis: int = 0, dtype: DTypeLike | None = None, out: Any = None
    ) -> garray:
        """Combine the slices that run from each index to the next."""
        self._require_binary("reduceat")
        return ufunc_methods.reduceat(self, array, indices, axis, dtype, out)

    def outer(self, A: Any, B: Any, /, **options: Any) -> Result:
        """Apply to every pair of an element of `A` and one of `B`."""
        self._require_binary("outer")
        a, b = as_arrays(A, B, beside=[*options.values()], dtype=options.get("dtype"))
        return self(a[(..., *(None,) * b.ndim)], b, **options)

    def at(self, a: garray, indices: Any, b: Any = None, /) -> None:
        """Apply in place to `a[indices]`, once for each time that an element is named."""
        ufunc_methods.at(self, a, indices, b)


def _by_model(method: str, f: ufunc[Any], /, *args: Any, **options: Any) -> Any:
    if f._model is None:
        raise TypeError(f"{f.__name__}.{method} takes only plain arrays of numbers")
    return getattr(f._model, method)(*args, **options)


for _name in ("reduce", "accumulate", "reduceat", "outer", "at"):
    _models = functools.partial(_by_model, _name)
    setattr(ufunc, _name, ruled(Rule(f"ufunc.{_name}", getattr(ufunc, _name), _models, 1 if _name == "at" else None)))


def numpy_ufunc(
    name: str, compute: Callable[..., Value] | None = None, signature: Signature | None = None
) -> ufunc[garray]:
    """NumPy's ufunc of this name: `compute`, or by default the scalar table's op, under NumPy's choice of loop."""
    compute = compute or (lambda x, *others: x.apply(name, *others))
    return like_numpy(name, Elementwise(name, compute, signature or loops_of(getattr(np, name))))


def like_numpy(name: str, *parts: Callable[..., garray]) -> ufunc[Any]:
    model = getattr(np, name)
    doc = f"`numpy.{name}`, element by element, on the device."
    return ufunc(name, model.nin, *parts, doc=doc, identity=model.identity, model=model)


def in_single(compute: Callable[..., Value]) -> Callable[..., Value]:
    """`compute`, with float16 carried in float32 throughout and rounded once."""

    def widened(*values: Value) -> Value:
        result = compute(*(x.astype(np.float32) if x.dtype == np.float16 else x for x in values))
        return result.astype(np.float16) if values[0].dtype == np.float16 and result.dtype.kind == "f" else result

    return widened


def by_parts(compute: Callable[..., Value]) -> Callable[..., Value]:
    """`compute`, applied to the real and imaginary parts of a complex first argument in turn."""

    def either(x: Value, *others: Value) -> Value:
        if x.dtype.kind != "c":
            return compute(x, *others)
        return compute(x.apply("real"), *others).apply("complex", compute(x.apply("imag"), *others))

    return either


def real_dtype(dtype: DType) -> DType:
    return np.finfo(dtype).dtype if dtype.kind == "c" else dtype
