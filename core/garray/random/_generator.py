"""NumPy's two interfaces to a stream: `Generator`, and the older `RandomState`."""

from __future__ import annotations

import operator
from collections.abc import MutableSequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import DTypeLike

from garray._array.array import garray
from garray._array.coercion import asnumpy, first_array_in, from_host, tape_among
from garray._array.copies import assign
from garray._array.dtypes import as_dtype
from garray._functions.indexing.selecting import take_along_axis
from garray._functions.linear_algebra.products import deliver
from garray._record.tape import Tape
from garray.backend import DTYPES
from garray.random import _compound as compound, _continuous as continuous
from garray.random._distributions import Distributions
from garray.random._hosted import drawn_on_host, unless_numpys
from garray.random._orders import orders
from garray.random._sampler import Sampler, Size, shape_of
from garray.random._stream import NAME, Stream


@unless_numpys
class Generator(Distributions):
    """A seeded source of random arrays, as `numpy.random.Generator` is. `default_rng` makes one.

    One that is made from a bit generator, such as `PCG64(seed)`, gives NumPy's own numbers, drawn on the host.
    """

    __module__ = "garray.random"
    _kind = np.random.Generator

    @property
    def bit_generator(self) -> Any:
        """What the bits come from. Its `state` can be saved and assigned."""
        return self._stream if self._numpys is None else self._numpys.bit_generator

    def spawn(self, n_children: int) -> list[Generator]:
        """Independent generators."""
        return [Generator(source) for source in self.bit_generator.spawn(n_children)]

    def random(self, size: Size = None, dtype: DTypeLike | None = None, out: garray | None = None) -> garray:
        """Uniform on [0, 1)."""
        return self._standard(continuous.RANDOM, size, dtype, out)

    def standard_normal(self, size: Size = None, dtype: DTypeLike | None = None, out: garray | None = None) -> garray:
        """Normal, with mean 0 and variance 1."""
        return self._standard(continuous.STANDARD_NORMAL, size, dtype, out)

    def standard_exponential(
        self, size: Size = None, dtype: DTypeLike | None = None, method: str = "zig", out: garray | None = None
    ) -> garray:
        """Exponential, with mean 1. NumPy's two methods name one distribution, which is drawn here by inversion."""
        if method not in ("zig", "inv"):
            raise ValueError(f"method must be 'zig' or 'inv', not {method!r}")
        return self._standard(continuous.STANDARD_EXPONENTIAL, size, dtype, out)

    def standard_gamma(
        self, shape: Any, size: Size = None, dtype: DTypeLike | None = None, out: garray | None = None
    ) -> garray:
        """Gamma, with scale 1."""
        return self._standard(continuous.GAMMA, size, dtype, out, shape, 1.0)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Size = None) -> garray:
        """Uniform on [low, high)."""
        return continuous.ORDERED_UNIFORM.draw(self._stream, size, low, high)

    def integers(
        self, low: Any, high: Any = None, size: Size = None, dtype: DTypeLike = np.int64, endpoint: bool = False
    ) -> garray:
        """Uniform on the integers from `low` up to `high`, or from 0 up to `low`."""
        return compound.integers(self._stream, low, high, size, dtype, endpoint)

    def multivariate_normal(
        self,
        mean: Any,
        cov: Any,
        size: Size = None,
        check_valid: str = "warn",
        tol: float = 1e-8,
        *,
        method: str = "svd",
    ) -> garray:
        """Normal vectors, along the last axis."""
        return compound.multivariate_normal(self._stream, mean, cov, size, check_valid, tol, method)

    def multivariate_hypergeometric(
        self, colors: Any, nsample: int, size: Size = None, method: str = "marginals"
    ) -> garray:
        """How many of `nsample` items, drawn without replacement, have each colour. The host draws it."""
        return drawn_on_host(self._stream.on_host().multivariate_hypergeometric, (colors, nsample, size, method), {})

    def choice(
        self, a: Any, size: Size = None, replace: bool = True, p: Any = None, axis: int = 0, shuffle: bool = True
    ) -> garray:
        """A sample along an axis of `a`, or of `arange(a)`. It is in random order even if `shuffle` does not ask."""
        return _choice(self._stream, a, size, replace, p, axis)

    def permutation(self, x: Any, axis: int = 0) -> garray:
        """A copy of `x`, or `arange(x)`, in random order along an axis."""
        return _permutation(self._stream, x, axis)

    def shuffle(self, x: Any, axis: int = 0) -> None:
        """Put an array or a list in random order along an axis, in place."""
        _shuffle(self._stream, x, axis)

    def permuted(self, x: Any, *, axis: int | None = None, out: garray | None = None) -> garray:
        """A copy with each line along `axis` shuffled on its own; by default, all the elements together."""
        x = _population(x, tape_among([x]))
        if isinstance(x, np.ndarray):
            return drawn_on_host(self._stream.on_host().permuted, (x,), {"axis": axis, "out": out})
        if axis is None:
            result = _permutation(self._stream, x.reshape(-1), 0).reshape(x.shape)
        else:
            axis = normalize_axis_index(axis, x.ndim)
            result = take_along_axis(x, orders(self._stream, x.shape, axis, x._storage.tape), axis)
        return deliver("permuted", result, out, "safe")

    def _standard(
        self, sampler: Sampler, size: Size, dtype: DTypeLike | None, out: garray | None, *parameters: Any
    ) -> garray:
        if out is not None:
            if not isinstance(out, garray) or (dtype is not None and out.dtype != dtype):
                raise TypeError("out must be a garray of the dtype that is drawn")
            if size is not None and shape_of(size) != out.shape:
                raise ValueError("size must match out.shape when used together")
            size, dtype = out.shape, out.dtype
        wanted = None if dtype is None else as_dtype(dtype)
        if wanted is not None and wanted.char not in "fd":
            raise TypeError(f"Unsupported dtype {wanted!r} for {sampler.name}")
        result = sampler.draw(self._stream, size, *parameters, dtype=wanted, tape=tape_among((*parameters, out)))
        return result if out is None else deliver(sampler.name, result, out)


@unless_numpys
class RandomState(Distributions):
    """The interface of `numpy.random.RandomState`, whose methods are also the module's functions."""

    __module__ = "garray.random"
    _kind = np.random.RandomState

    def seed(self, seed: Any = None) -> None:
        """Start again from a seed, or from the system's entropy."""
        self._stream = Stream(seed)

    def get_state(self, legacy: bool = True) -> Any:
        """What `set_state` needs to resume from here: a tuple, or a dict if not `legacy`."""
        counter, key = self._stream.take(0)
        return (NAME, key, counter) if legacy else self._stream.state

    def set_state(self, state: Any) -> None:
        """Resume from what `get_state` gave."""
        if not isinstance(state, dict):
            if len(state) != 3 or state[0] != NAME:
                raise ValueError("state must come from garray's get_state")
            state = {"bit_generator": NAME, "state": {"key": state[1], "counter": state[2]}}
        stream = Stream(0)
        stream.state = state
        self._stream = stream

    def random(self, size: Size = None) -> garray:
        """Uniform on [0, 1)."""
        return continuous.RANDOM.draw(self._stream, size)

    random_sample = random

    def rand(self, *args: int) -> garray:
        """Uniform on [0, 1), with one argument for each axis."""
        return continuous.RANDOM.draw(self._stream, args or None)

    def randn(self, *args: int) -> garray:
        """Standard normal, with one argument for each axis."""
        return continuous.STANDARD_NORMAL.draw(self._stream, args or None)

    def standard_normal(self, size: Size = None) -> garray:
        """Normal, with mean 0 and variance 1."""
        return continuous.STANDARD_NORMAL.draw(self._stream, size)

    def standard_exponential(self, size: Size = None) -> garray:
        """Exponential, with mean 1."""
        return continuous.STANDARD_EXPONENTIAL.draw(self._stream, size)

    def standard_gamma(self, shape: Any, size: Size = None) -> garray:
        """Gamma, with scale 1."""
        return self.gamma(shape, 1.0, size)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Size = None) -> garray:
        """Uniform on [low, high)."""
        return continuous.UNIFORM.draw(self._stream, size, low, high)

    def randint(self, low: Any, high: Any = None, size: Size = None, dtype: DTypeLike = int) -> garray:
        """Uniform on the integers from `low` up to `high`, or from 0 up to `low`."""
        return compound.integers(self._stream, low, high, size, dtype)

    def random_integers(self, low: Any, high: Any = None, size: Size = None) -> garray:
        """Uniform on the integers from `low` to `high` inclusive, or from 1 to `low`. NumPy deprecates it."""
        low, high = (1, low) if high is None else (low, high)
        return compound.integers(self._stream, low, high, size, int, endpoint=True)

    def tomaxint(self, size: Size = None) -> garray:
        """Uniform on the int64s that are not negative."""
        return compound.integers(self._stream, 0, 2**63, size, int)

    def multivariate_normal(
        self, mean: Any, cov: Any, size: Size = None, check_valid: str = "warn", tol: float = 1e-8
    ) -> garray:
        """Normal vectors, along the last axis."""
        return compound.multivariate_normal(self._stream, mean, cov, size, check_valid, tol, "svd")

    def choice(self, a: Any, size: Size = None, replace: bool = True, p: Any = None) -> garray:
        """A sample of the vector `a`, or of `arange(a)`."""
        if compound.as_parameter(a).ndim > 1:
            raise ValueError("a must be 1-dimensional")
        return _choice(self._stream, a, size, replace, p, 0)

    def permutation(self, x: Any) -> garray:
        """A copy of `x`, or `arange(x)`, in random order along the first axis."""
        return _permutation(self._stream, x, 0)

    def shuffle(self, x: Any) -> None:
        """Put an array or a list in random order along the first axis, in place."""
        _shuffle(self._stream, x, 0)


def default_rng(seed: Any = None) -> Generator:
    """A generator from an integer, a sequence of them or a `SeedSequence`; by default, from the system's entropy.

    Given a bit generator, or a generator of NumPy's, it goes on with that stream.
    """
    if isinstance(seed, Generator):
        return seed
    if isinstance(seed, RandomState):
        seed = seed._numpys or seed._stream
    if isinstance(seed, np.random.Generator | np.random.RandomState):
        seed = np.random.default_rng(seed).bit_generator
    return Generator(seed)


def _population(items: Any, tape: Tape) -> Any:
    """A garray, or a NumPy array if no device holds such items."""
    if isinstance(items, garray):
        return items
    if first_array_in(items) is None:
        host = np.asanyarray(items)
        if host.dtype not in DTYPES or np.ma.isMaskedArray(host):
            return host
    return from_host(items, None, tape)


def _taken(items: Any, places: garray, axis: int) -> garray:
    return items[(slice(None),) * axis + (places if isinstance(items, garray) else asnumpy(places)[()],)]


def _choice(stream: Stream, a: Any, size: Size, replace: bool, p: Any, axis: int) -> garray:
    tape = tape_among((a, p))
    if not isinstance(a, int):
        a = _population(a, tape)
        if a.ndim:
            axis = normalize_axis_index(axis, a.ndim)
            return _taken(a, compound.choices(stream, a.shape[axis], size, replace, p, tape), axis)
        if a.dtype.kind not in "iu":
            raise ValueError("a must be a sequence or an integer")
    return compound.choices(stream, operator.index(a), size, replace, p, tape)


def _permutation(stream: Stream, x: Any, axis: int) -> garray:
    if isinstance(x, int | np.integer) or (isinstance(x, garray) and not x.ndim and x.dtype.kind in "iu"):
        return orders(stream, (max(operator.index(x), 0),), 0, tape_among([x]))
    tape = tape_among([x])
    x = _population(x, tape)
    axis = normalize_axis_index(axis, x.ndim)
    return _taken(x, orders(stream, (x.shape[axis],), 0, tape), axis)


def _shuffle(stream: Stream, x: Any, axis: int) -> None:
    len(x)  # what has no length cannot be shuffled
    if isinstance(x, garray):
        assign(x, _permutation(stream, x, axis))
    elif isinstance(x, np.ndarray):
        x[...] = x.take(asnumpy(_permutation(stream, x.shape[normalize_axis_index(axis, x.ndim)], 0)), axis)
    elif not isinstance(x, MutableSequence):
        raise TypeError(f"a {type(x).__name__} cannot be shuffled in place")
    elif axis != 0:
        raise NotImplementedError("Axis argument is only supported on arrays")
    else:
        items = list(x)
        for place, source in enumerate(_permutation(stream, len(items), 0).tolist()):
            x[place] = items[source]
