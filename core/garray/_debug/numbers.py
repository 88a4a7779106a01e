"""Stop at the line that first makes a NaN, an infinity or too large a number."""

from __future__ import annotations

import contextlib
import math
import random
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Literal, NamedTuple, cast

import numpy as np

from garray._array.array import array_on, garray, host_copy
from garray._array.folds import fold
from garray._array.transfer import peek
from garray._debug.switch import Switch
from garray._record.layout import Layout, layout_of
from garray._record.recipes import Recipe
from garray._record.tape import Tape
from garray._record.tapes import before_start
from garray._run.entries import Entry, Storage
from garray._runtime.blocks import block_variable
from garray._runtime.site import user_line
from garray.backend import Scatter, settings

Kind = Literal["off", "nan", "finite"]


class BadNumberError(FloatingPointError):
    """An operation made a number that the check in force forbids."""

    __module__ = "garray"


class Rule(NamedTuple):
    kind: str
    limit: float = math.inf
    probability: float = 1.0

    def objection(self, largest: float) -> str | None:
        """What is wrong with an array whose largest magnitude this is."""
        if math.isnan(largest):
            return "a NaN"
        if math.isinf(largest) and self.kind == "finite":
            return "an infinity"
        return f"a number of magnitude {largest:g}, over the limit of {self.limit:g}" if largest > self.limit else None


_OFF = Rule("off")
_default: Rule | None = None
_entered: ContextVar[Rule | None] = block_variable("garray_check", None)
_sampler = random.Random()


def set_number_check(kind: Kind, *, limit: float | None = None, probability: float = 1.0) -> None:
    """Check numbers from now on, in every thread, except inside a `check_numbers` block. Overrides `GARRAY_CHECK`."""
    global _default
    _default = _rule(kind, limit, probability)
    _switch.set("default", kind != "off")


@contextlib.contextmanager
def check_numbers(kind: Kind = "finite", *, limit: float | None = None, probability: float = 1.0) -> Iterator[None]:
    """In this block, raise `BadNumberError` from the operation that makes a bad number.

    `"nan"` forbids NaN, `"finite"` infinities too, and `limit` any larger magnitude. Each operation is checked with
    the given `probability`; one that is checked runs at once and is waited for.
    """
    token, block = _entered.set(_rule(kind, limit, probability)), object()
    try:
        _switch.set(block, kind != "off")
        yield
    finally:
        _entered.reset(token)
        _switch.set(block, False)


def _rule(kind: str, limit: float | None, probability: float) -> Rule:
    if kind not in ("off", "nan", "finite"):
        raise ValueError(f"the check must be 'off', 'nan' or 'finite', not {kind!r}")
    if limit is not None and kind == "off":
        raise ValueError("a limit needs the check 'nan' or 'finite', not 'off'")
    if limit is not None and not limit >= 0:
        raise ValueError(f"the limit is a magnitude, so it cannot be {limit!r}")
    if not 0 <= probability <= 1:
        raise ValueError(f"the probability must be from 0 to 1, not {probability!r}")
    return Rule(kind, math.inf if limit is None else float(limit), probability)


def _check_entry(tape: Tape, entry: Entry) -> None:
    recipe, storages, offsets = cast(Recipe, entry.operation), entry.storages, entry.offsets
    form = recipe.pattern.form(iter(recipe.numbers))
    if form.routine:
        for tensor, storage, offset in zip(form.routine.outputs, storages, offsets):
            _check(form.name, storage, layout_of(tensor.shape, tensor.strides, tensor.dtype, True, False), offset)
    # Writing by index only moves numbers that were checked, and the rest of its target may be unset.
    elif not (isinstance(effect := form.effects[0], Scatter) and effect.op == "write"):
        _check(form.name, storages[0], recipe.layout, offsets[0])


def _check_upload(array: garray) -> None:
    name = "a function of numbers" if array._number is not None else "a copy from the host"
    _check(name, array._storage, array._layout, 0)


def _check(operation: str, storage: Storage, layout: Layout, offset: int) -> None:
    rule = _entered.get() or _default or _OFF
    if rule.kind == "off" or layout.dtype.kind not in "fc" or not layout.size or _sampler.random() >= rule.probability:
        return
    token = _entered.set(_OFF)
    try:
        written = _real_numbers(storage, layout, offset)
        largest = float(peek(fold("max", abs(written))) if not written._is_known else np.abs(host_copy(written)).max())
    finally:
        _entered.reset(token)
    if objection := rule.objection(largest):
        raise BadNumberError(
            f"{operation} at {user_line()} made {objection} (in a {layout.dtype} array of shape {layout.shape})."
        )


def _real_numbers(storage: Storage, layout: Layout, offset: int) -> garray:
    """A view of what was written. Complex numbers are taken in parts, since `abs` can hide a NaN or overflow."""
    shape, strides = layout.shape, layout.strides
    if layout.dtype.kind == "c":
        shape, strides, offset = (*shape, 2), (*(2 * stride for stride in strides), 1), 2 * offset
    return array_on(storage, layout_of(shape, strides, np.finfo(layout.dtype).dtype, False, False), offset, None)


def _obey_environment() -> None:
    if _default is None and settings().check:
        set_number_check(cast(Kind, settings().check))


_switch = Switch(_check_entry, _check_upload)
before_start.append(_obey_environment)
