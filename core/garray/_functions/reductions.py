"""Sums, extremes and their running forms."""

from __future__ import annotations

import math

import numpy as np

from garray._array import routines
from garray._array.coercion import asarray
from garray._array.dtypes import inexact
from garray._array.folds import axes_of, fold
from garray._array.views import reshaped

__all__ = ["sum", "mean", "max", "min", "any", "argmax", "argmin", "cumsum"]


def _total(dtype):
    return dtype if dtype.kind in "fc" else np.dtype(np.uint64 if dtype.kind == "u" else np.int64)


def sum(x, axis=None, keepdims=False):
    return fold("sum", x, axis, keepdims, _total(x.dtype))


def mean(x, axis=None, keepdims=False):
    return fold("sum", x, axis, keepdims, inexact(x.dtype)) / math.prod(x.shape[a] for a in axes_of(axis, x.ndim))


def max(x, axis=None, keepdims=False):
    return fold("max", x, axis, keepdims)


def min(x, axis=None, keepdims=False):
    return fold("min", x, axis, keepdims)


def any(x, axis=None, keepdims=False):
    return fold("sum", x, axis, keepdims, np.dtype(bool))


def argmax(x, axis=None):
    return fold("argmax", x, axis)


def argmin(x, axis=None):
    return fold("argmin", x, axis)


def cumsum(x, axis=None):
    x = asarray(x, _total(x.dtype))
    return routines.scan("sum", reshaped(x, (x.size,)), 0) if axis is None else routines.scan("sum", x, axis % x.ndim)
