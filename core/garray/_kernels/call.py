"""`kernel`, and how a call to a kernel gets on the tape."""

from __future__ import annotations

import dataclasses
import functools
import inspect
import math
import operator
import warnings
from collections import deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from types import FunctionType
from typing import Any

import numpy as np

from garray._array.array import garray
from garray._array.coercion import from_host, tape_among
from garray._array.dtypes import DType
from garray._array.known import unwrapped
from garray._array.scalars import launch_value
from garray._kernels.draws import reserve
from garray._kernels.in_python import run_in_python
from garray._kernels.numbers import kind_of
from garray._kernels.source import KernelSource
from garray._kernels.translate import Parameter, Translation, translate
from garray._kernels.values import Argument, Stream
from garray._plan.form import Access, Form, Shape
from garray._record.layout import Layout, new_layout
from garray._record.program import INT64
from garray._record.recipes import Recipe, recipe_of
from garray._record.tape import Tape
from garray._run.entries import Storage
from garray.backend import Routine, Tensor
from garray.random._generator import Generator

_MAX_TRANSLATIONS = 256


@dataclass(eq=False, kw_only=True)
class _Call:
    """A kernel, for arguments of certain layouts. It has no recipe if it is to run as Python."""

    recipe: Recipe | None
    translation: Translation
    array_places: Sequence[int]
    number_places: Sequence[int]
    stream_places: Sequence[int]
    codes: tuple[int, ...]


class kernel:
    """Make a function of an index, arrays and numbers run at every index of a space: `f(x, y, 2.0, over=x.shape)`.

    `docs/kernels.md` describes the subset of Python that it may use.
    """

    __module__ = "garray"

    def __init__(self, function: Callable[..., None]) -> None:
        if not isinstance(function, FunctionType):
            raise TypeError(f"A kernel is a function made with a plain `def`, and {function!r} is not.")
        self._source = KernelSource(function)
        self._signature = inspect.signature(function, follow_wrapped=False)
        self._translations: deque[tuple[Hashable, Translation]] = deque(maxlen=_MAX_TRANSLATIONS)
        functools.update_wrapper(self, function)

    def __repr__(self) -> str:
        return f"<garray.kernel {self._source.name}>"

    def __reduce__(self) -> str:
        return self._source.function.__qualname__  # by name, as functions are

    def __call__(self, /, *args: Any, over: int | Sequence[int], **keywords: Any) -> None:
        source = self._source
        if keywords or len(args) != len(source.parameters):
            try:
                bound = self._signature.bind(None, *args, **keywords)
            except TypeError as error:
                raise TypeError(f"kernel {source.name}: {error}") from None
            bound.apply_defaults()
            args = bound.args[1:]
        args = tuple(map(unwrapped, args))
        space, tape = _space(over), tape_among(args)
        given: list[Any] = [from_host(x, None, tape) if isinstance(x, np.ndarray | list | tuple) else x for x in args]
        first: dict[Storage, int] = {}
        sharing = tuple([first.setdefault(x._storage, n) for n, x in enumerate(given) if isinstance(x, garray)])
        key: Any = self, space, sharing, *[x._layout if isinstance(x, garray) else type(x) for x in given]
        call = tape.recipes.calls.get(key)
        if not isinstance(call, _Call) or not call.translation.is_current():
            call = self._prepare(tape, given, space)
            tape.recipes.calls.put(key, call)

        translation = call.translation
        for place in call.array_places[: translation.outputs]:
            if given[place] is not args[place]:
                raise TypeError(f"kernel {source.name} writes to `{source.parameters[place]}`, which is not a garray.")
            written = given[place]._storage
            if written.is_lent() and any(other is not written and other.overlaps(written) for other in first):
                raise ValueError(
                    f"kernel {source.name} writes to `{source.parameters[place]}`, which overlaps an argument that "
                    "was imported apart from it. Pass views of one import, or a copy."
                )
        arrays = [given[place] for place in call.array_places]
        numbers = [*[given[place] for place in call.number_places], *map(operator.call, translation.captured)]
        words = reserve([given[place] for place in call.stream_places], space) if call.stream_places else ()
        scalars = (*map(_scalar, numbers, translation.procedure.scalars), *words, *call.codes)
        if not math.prod(space):
            return
        if call.recipe is None:
            run_in_python(tape, translation, arrays, scalars, space)
        elif translation.outputs:
            storages = tuple([x._storage for x in arrays])
            tape.append(call.recipe, storages, tuple([x._offset for x in arrays]), scalars)

    def _translate(self, args: Sequence[Any], rank: int, compiled: bool) -> Translation:
        given = dict(zip(self._source.parameters, args))
        first: dict[Storage, str] = {}
        parameters = {name: self._parameter(name, x, first) for name, x in given.items()}
        types = [(x.dtype, len(x.shape), x.storage) if isinstance(x, Argument) else x for x in parameters.values()]
        key = rank, compiled, repr(types)  # a dtype compares equal to the Python type that it resembles
        for made_for, translation in tuple(self._translations):
            fits = made_for == key and all(given[x].shape[axis] == n for (x, axis), n in translation.lengths.items())
            if fits and translation.is_current():
                return translation
        translation = translate(self._source, rank, parameters, debugging=not compiled)
        for source, line in translation.left_out:
            message = f"{source.title}: this line runs only in simulation, as with GARRAY_BACKEND=numpy"
            warnings.warn_explicit(message, RuntimeWarning, source.file, line)
        self._translations.appendleft((key, translation))
        return translation

    def _parameter(self, name: str, x: Any, first: dict[Storage, str]) -> Parameter:
        if isinstance(x, garray):
            return Argument(name, x.dtype, x.shape, first.setdefault(x._storage, name))
        if isinstance(x, Generator):
            return Stream(name)
        if (kind := kind_of(x)) is None:
            raise TypeError(
                f"{self._source.title}: `{name}` must be an array or a number, or a garray.random.Generator, "
                f"not {type(x).__module__}.{type(x).__name__}"
            )
        return kind

    def _prepare(self, tape: Tape, args: Sequence[Any], space: Shape) -> _Call:
        source, compiled = self._source, tape.device.runs_procedures
        translation = self._translate(args, len(space), compiled)
        tape.require(translation.procedure.variables)
        places = [*map(source.parameters.index, translation.arrays)]
        arrays: list[garray] = [args[place] for place in places]
        _require_safe_to_write(translation, arrays)
        codes = tuple(
            tape.faults.code(
                kind,
                f"{within.title}, line {line}, {problem}: {within.text(line).strip()}",
                f"{within.file}:{line}",
                is_of_write=True,
            )
            for kind, problem, within, line in translation.faults
        )
        form = Form(
            f"kernel {source.name}",
            (),
            tuple(Access(x.dtype, (), scattered=True) for x in arrays),
            len(arrays),
            routine=_routine(tape, translation, arrays, space) if compiled else None,
            whole=False,
            scalars=len(translation.procedure.scalars),
        )
        tape.require([x.dtype for x in arrays])
        return _Call(
            recipe=recipe_of(form, new_layout((), INT64)) if compiled else None,
            translation=translation,
            array_places=places,
            number_places=[*map(source.parameters.index, translation.numbers)],
            stream_places=[*map(source.parameters.index, translation.streams)],
            codes=codes,
        )


def _space(over: Any) -> Shape:
    space = tuple(map(operator.index, over if isinstance(over, tuple | list) else (over,)))
    if min(space, default=0) < 0 or math.prod(space) >= 2**62:
        raise ValueError(f"over={over!r} is not a shape that a kernel can run over")
    return space


def _scalar(number: Any, dtype: DType) -> Any:
    plain = type(number) in (int, float) and -(2**63) <= number < 2**63
    return number if plain else launch_value(number.item() if isinstance(number, np.generic) else number, dtype)


def _require_safe_to_write(translation: Translation, arrays: Sequence[garray]) -> None:
    names = translation.arrays
    for name, array in zip(names[: translation.outputs], arrays):
        layout: Layout = array._layout
        start = f"kernel {translation.source.name} writes to `{name}`"
        if layout.is_scalar or not layout.writeable:
            raise ValueError(f"{start}, which is read-only. Pass a copy made with garray.array.")
        for other_name, other in zip(names, arrays):
            if other._storage is array._storage and other.dtype != array.dtype:  # C compilers assume that cannot be
                raise ValueError(f"{start}, and `{other_name}` views the same memory as another dtype. Pass a copy.")


def _routine(tape: Tape, translation: Translation, arrays: Sequence[garray], space: Shape) -> Routine:
    procedure, storages = translation.procedure, [x._storage for x in arrays]
    words = 2 + 4 * len(space) + sum(2 + 2 * x.ndim for x in arrays)
    needed = 8 * (words + 8) + sum(4 if dtype == np.int32 else max(8, dtype.itemsize) for dtype in procedure.scalars)
    if needed > tape.device.info.max_argument_bytes:
        raise ValueError(
            f"kernel {translation.source.name} needs {needed} bytes of arguments, and {tape.name} takes "
            f"{tape.device.info.max_argument_bytes}. Use fewer arrays and numbers, or split it in two."
        )
    if len(set(storages)) > (most := tape.device.info.max_buffers - 1):  # one is for the fault flag
        raise ValueError(f"kernel {translation.source.name} has more arrays than the {most} that {tape.name} takes.")
    tensors = tuple(Tensor(x.dtype, x.shape, x._layout.strides) for x in arrays)
    procedure = dataclasses.replace(procedure, buffers=tuple(map(storages.index, storages)))
    outputs = translation.outputs
    return Routine("procedure", tensors[:outputs], tensors[outputs:], (procedure, space or (1,)))
