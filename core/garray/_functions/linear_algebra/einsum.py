"""Einstein summation."""

from __future__ import annotations

import functools
import operator
import re
import string
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from garray._array.array import garray
from garray._array.coercion import as_arrays, asarray
from garray._array.copies import copy_as
from garray._array.dtypes import as_dtype, promote
from garray._array.folds import fold
from garray._array.routines import batched_product
from garray._array.views import reshaped
from garray._functions.linear_algebra.products import deliver, grouped, require_cast
from garray._plan.form import Shape

__all__ = ["einsum", "einsum_path"]

_LETTERS = string.ascii_uppercase + string.ascii_lowercase
_TERM = re.compile(r"[A-Za-z]*(\.\.\.)?[A-Za-z]*")


class _Term(NamedTuple):
    """An array with a different letter for each axis."""

    array: garray
    letters: str


def einsum(
    *operands: Any,
    out: garray | None = None,
    dtype: DTypeLike | None = None,
    order: str = "K",
    casting: Any = "safe",
    optimize: Any = False,
) -> garray:
    """The sum of products that the subscripts describe. Operands are always contracted in pairs, in a good order."""
    subscripts, values = _subscripts_and_values(operands)
    arrays = as_arrays(*values, beside=[out], dtype=dtype)
    inputs, output, sizes = _parse(subscripts, tuple([x.shape for x in arrays]), optimize is not False)
    if dtype is None:
        common = promote(*(x.dtype for x in (*arrays, out) if x is not None))
    else:
        common = as_dtype(dtype)
        for x in arrays:
            require_cast("einsum", x.dtype, common, casting)
    working = np.dtype(np.float32) if common == np.float16 and arrays[1:] else common
    terms = [_term(asarray(asarray(x, common), working), letters, sizes) for x, letters in zip(arrays, inputs)]
    for places in _path(terms, output, optimize):
        term, *others = (terms.pop(place) for place in sorted(places, reverse=True))
        while others:
            other = others.pop()
            term = _contracted(other, term, output + "".join(t.letters for t in terms + others))
        terms.append(term)
    (term,) = terms
    result = _aligned(_summed(term, output), output)
    if result.dtype != common or not output:
        result = copy_as(result, common, scalar=True)
    return deliver(
        "einsum", result if order in ("K", None) or not output else asarray(result, order=order), out, casting
    )


def einsum_path(*operands: Any, optimize: Any = "greedy") -> tuple[list[Any], str]:
    """NumPy's order of contraction for `einsum`, and its report. It looks only at shapes."""
    stand_ins: list[Any] = [_stand_in(x.shape) if isinstance(x, garray) else x for x in operands]
    return np.einsum_path(*stand_ins, optimize=optimize)


def _stand_in(shape: Shape) -> Any:
    return np.broadcast_to(0, shape)


def _subscripts_and_values(operands: Sequence[Any]) -> tuple[str, Sequence[Any]]:
    """Turn the form `a, [0, 1], b, [1, 2], [0, 2]` into a string."""
    if len(operands) < 2:
        raise ValueError("einsum needs subscripts and at least one operand")
    if isinstance(operands[0], str):
        return operands[0], operands[1:]

    def spelled(labels: Sequence[Any]) -> str:
        if any(label is not ... and not 0 <= operator.index(label) < len(_LETTERS) for label in labels):
            raise ValueError(f"subscript is not within the valid range [0, {len(_LETTERS)})")
        return "".join("..." if label is ... else _LETTERS[label] for label in labels)

    output = "->" + spelled(operands[-1]) if len(operands) % 2 else ""
    return ",".join(map(spelled, operands[1::2])) + output, operands[:-1:2]


@functools.lru_cache(maxsize=512)
def _parse(subscripts: str, shapes: tuple[Shape, ...], optimized: bool) -> tuple[list[str], str, dict[str, int]]:
    """Each operand's letters, the output's, and each letter's size. Spare letters take the ellipsis's place."""
    left, arrow, output = subscripts.replace(" ", "").partition("->")
    inputs = left.split(",")
    if not all(map(_TERM.fullmatch, (*inputs, output))):
        raise ValueError(f"einsum: invalid subscripts {subscripts!r}")
    if len(inputs) != len(shapes):
        raise ValueError(f"einsum: {subscripts!r} names {len(inputs)} operands, but {len(shapes)} were given")
    unnamed = [len(shape) - len(term.replace("...", "")) for term, shape in zip(inputs, shapes)]
    for term, shape, count in zip(inputs, shapes, unnamed):
        if count < 0 or (count and "..." not in term):
            raise ValueError(f"einsum: the subscripts {term!r} do not fit an operand of shape {shape}")
    spare = "".join(letter for letter in _LETTERS if letter not in subscripts)[: max(unnamed)]
    if len(spare) < max(unnamed):
        raise ValueError("einsum: too many subscripts")
    if not arrow:
        output = "..." + "".join(sorted(c for c, count in Counter(left).items() if count == 1 and c in _LETTERS))
    if spare and "..." not in output and not optimized:  # NumPy's optimizer sums them away
        raise ValueError("einsum: the operands have broadcast dimensions, but the output has no '...' for them")
    inputs = [term.replace("...", spare[len(spare) - count :]) for term, count in zip(inputs, unnamed)]
    output = output.replace("...", spare)
    sizes: dict[str, int] = {}
    for term, shape in zip(inputs, shapes):
        for letter, n in zip(term, shape):
            if n != shape[term.index(letter)] or (n != 1 and sizes.get(letter, 1) not in (1, n)):
                raise ValueError(f"einsum: operands of shapes {shapes} do not agree with {subscripts!r}")
            sizes[letter] = sizes.get(letter, 1) if n == 1 else n
    if len(set(output)) != len(output) or not set(output) <= set(sizes):
        raise ValueError(f"einsum: each output subscript of {subscripts!r} must be in an input, and only once there")
    return inputs, output, sizes


def _term(x: garray, letters: str, sizes: dict[str, int]) -> _Term:
    """A view along the diagonal of any repeated letter, and without the axes that only broadcast."""
    strides: dict[str, int] = {}
    for letter, n, stride in zip(letters, x.shape, x._layout.strides):
        if n == sizes[letter]:
            strides[letter] = strides.get(letter, 0) + stride
    return _Term(x._view(tuple(sizes[letter] for letter in strides), tuple(strides.values())), "".join(strides))


def _path(terms: Sequence[_Term], output: str, optimize: Any) -> Sequence[Sequence[int]]:
    if isinstance(optimize, list | tuple) and optimize[:1] in (["einsum_path"], ("einsum_path",)):
        return optimize[1:]
    search = "greedy" if isinstance(optimize, bool) else optimize
    if len(terms) <= 2 and search in ("greedy", "optimal"):
        return [range(len(terms))]
    subscripts = ",".join(term.letters for term in terms) + "->" + output
    # By default NumPy gives up on pairs whose product is larger than every operand.
    limited = (search, 2**62) if isinstance(search, str) else tuple(search)
    return _searched_path(subscripts, tuple([term.array.shape for term in terms]), limited)


@functools.lru_cache(maxsize=512)
def _searched_path(subscripts: str, shapes: tuple[Shape, ...], search: Any) -> Sequence[Sequence[int]]:
    return np.einsum_path(subscripts, *map(_stand_in, shapes), optimize=search)[0][1:]


def _summed(term: _Term, needed: str) -> _Term:
    axes = [axis for axis, letter in enumerate(term.letters) if letter not in needed]
    kept = "".join(letter for letter in term.letters if letter in needed)
    return _Term(fold("sum", term.array, axes), kept) if axes else term


def _aligned(term: _Term, letters: str) -> garray:
    """A view with one axis for each of `letters`, which include the term's."""
    layout = term.array._layout
    places = [term.letters.find(letter) for letter in letters]
    shape, strides = (*layout.shape, 1), (*layout.strides, 0)
    return term.array._view(tuple(shape[place] for place in places), tuple(strides[place] for place in places))


def _contracted(a: _Term, b: _Term, needed: str) -> _Term:
    a, b = _summed(a, needed + b.letters), _summed(b, needed + a.letters)
    batch = "".join(c for c in a.letters if c in b.letters and c in needed)
    inner = "".join(c for c in a.letters if c in b.letters and c not in needed)
    rows = "".join(c for c in a.letters if c not in b.letters)
    columns = "".join(c for c in b.letters if c not in a.letters)
    # Unless elements are used many times, a kernel of ours is better: it fuses, and it takes any strides.
    if not inner or not ((rows and columns) if batch else (rows or columns)):
        letters = a.letters + columns
        return _summed(_Term(_aligned(a, letters) * _aligned(b, letters), letters), needed)
    sizes = dict(zip(a.letters + b.letters, a.array.shape + b.array.shape))
    product = batched_product(_as_stack(a, batch, rows, inner), _as_stack(b, batch, inner, columns))
    letters = batch + rows + columns
    return _Term(reshaped(product, tuple(sizes[letter] for letter in letters)), letters)


def _as_stack(term: _Term, *groups: str) -> garray:
    return grouped(term.array, *([term.letters.index(letter) for letter in group] for group in groups))
