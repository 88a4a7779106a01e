"""Telling that a library has been asked to write into its argument.

Most libraries raise when they write to the read-only copy that `numpy.asarray` gives. scikit-learn and parts of
`scipy.ndimage` instead write to a copy of their own, in silence. No protocol says so: it shows only in their frames.
"""

from __future__ import annotations

from types import FrameType


def is_wanted_in_place(x: object, caller: FrameType | None) -> bool:
    """Whether the code that converts `x` has it as ndimage's `output=`, or as scikit-learn's data with `copy=False`."""
    module = _module_of(caller)
    if caller is not None and module.startswith("scipy.ndimage."):
        return caller.f_locals.get("output") is x
    while caller is not None and module.startswith("sklearn.utils."):
        if caller.f_locals.get("copy"):
            return False
        module = _module_of(caller := caller.f_back)
    if caller is None or not module.startswith("sklearn."):
        return False
    names = caller.f_locals
    copy = names.get("copy")
    return (getattr(names.get("self"), "copy", None) if copy is None else copy) is False


def _module_of(frame: FrameType | None) -> str:
    return "" if frame is None else str(frame.f_globals.get("__name__"))
