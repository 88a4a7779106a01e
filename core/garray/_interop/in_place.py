"""Telling that a library has been asked to change its argument in place.

Libraries raise when they write to the read-only copy that `numpy.asarray` gives. scikit-learn instead makes a copy of
its own, in silence, and no protocol tells us so. The request for `copy=False` shows only in its frames.
"""

from __future__ import annotations

from types import FrameType


def is_wanted_in_place(caller: FrameType | None) -> bool:
    """Whether scikit-learn is converting an array, with no copy, for a function or an estimator with `copy=False`."""
    while caller is not None and _module_of(caller).startswith("sklearn.utils."):
        if caller.f_locals.get("copy"):
            return False
        caller = caller.f_back
    if caller is None or not _module_of(caller).startswith("sklearn."):
        return False
    names = caller.f_locals
    copy = names.get("copy")
    return (getattr(names.get("self"), "copy", None) if copy is None else copy) is False


def _module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))
