"""A form apart from its sizes. Plans are cached by pattern, and the sizes come when a plan is run."""

from __future__ import annotations

import dataclasses
import hashlib
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any
from weakref import WeakValueDictionary

from garray._plan.families import classified, restored
from garray._plan.form import Form
from garray.backend import depends_on_order
from garray.backend._device import resized_routine

Resize = Callable[[tuple[Any, ...]], tuple[Any, ...]]

_patterns: WeakValueDictionary[Any, Pattern] = WeakValueDictionary()
_serials = count()


class Pattern:
    """Equal patterns are one object. In `blank`, each size and stride but 0 and 1 is 2."""

    __slots__ = ("__weakref__", "_digest", "blank", "depends_on_order", "serial")

    def __init__(self, blank: Form) -> None:
        self.blank, self.serial = blank, next(_serials)
        self.depends_on_order = depends_on_order(blank.nodes, blank.effects)
        """Whether its bits can depend on the kernel that it is part of."""
        self._digest: str | None = None

    def digest(self) -> str | None:
        """What names it in any process. None for a user's kernel."""
        if self._digest is None and not (self.blank.routine and self.blank.routine.name == "procedure"):
            self._digest = hashlib.sha256(repr(self.blank).encode()).hexdigest()
        return self._digest

    def form(self, numbers: Iterator[Any]) -> Form:
        """The form with the next of these numbers."""
        return _resized(self.blank, lambda classes: restored(classes, numbers))


def pattern_of(form: Form) -> tuple[Pattern, list[Any]]:
    """A form's pattern, and the numbers that make it that form again."""
    numbers: list[Any] = []
    blank = _resized(form, lambda sizes: classified(sizes, numbers))
    key = tuple([getattr(blank, field.name) for field in dataclasses.fields(Form) if field.init])
    return _patterns.get(key) or _patterns.setdefault(key, Pattern(blank)), numbers


def _resized(form: Form, resize: Resize) -> Form:
    shape = resize(form.shape)
    accesses = tuple([access._replace(strides=resize(access.strides)) for access in form.accesses])
    routine = form.routine and resized_routine(form.routine, resize)
    return dataclasses.replace(form, shape=shape, accesses=accesses, routine=routine)
