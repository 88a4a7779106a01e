"""Sorting and searching."""

from __future__ import annotations

from garray._array import routines

__all__ = ["sort", "argsort"]


def sort(x, axis=-1):
    return routines.sort("sort", x, axis % x.ndim)


def argsort(x, axis=-1):
    return routines.sort("argsort", x, axis % x.ndim)
