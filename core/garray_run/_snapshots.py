"""What a variable holds between two turns, noted so that no array is kept alive, and compared from turn to turn."""

from __future__ import annotations

import weakref
from collections.abc import Mapping
from typing import Any, NamedTuple

from garray_run._native import address_of, has_objects, walk_of
from garray_run._values import kinds

_LONGEST_TUPLE, _MOST_BYTES = 16, 2**16


class _InEngine(NamedTuple):
    """An array that the engine has written."""

    twin: Any
    view: tuple[Any, ...] | None
    """Its offset and layout, unless it is the twin's owner."""
    identity: int


class _OnHost(NamedTuple):
    """Any other array."""

    owner: weakref.ref[Any]
    address: int
    walk: object
    contents: bytes | None


class _Tuple(NamedTuple):
    items: list[Any]
    identity: int


def noted(value: Any, engine: Any) -> Any:
    if type(value) is tuple and len(value) <= _LONGEST_TUPLE:
        return _Tuple([noted(item, engine) for item in value], id(value))
    if type(value) is not kinds.array or has_objects(value):
        return value
    twin = engine.twins.find(value)
    if twin is not None and twin.is_stale:
        offset = address_of(value) - address_of(twin.owner)
        view = None if value is twin.owner else (value.shape, value.dtype, offset, value.strides, value.flags.writeable)
        return _InEngine(twin, view, id(value))
    owner = value.base if type(value.base) is kinds.array else value
    contents = value.tobytes() if value.nbytes <= _MOST_BYTES and owner.flags.owndata else None
    return _OnHost(weakref.ref(owner), address_of(value), walk_of(value), contents)


def corresponds(old: Any, new: Any, moves: dict[Any, Any]) -> bool:
    """Whether a turn that starts from `new` does what one from `old` did, if arrays are exchanged by `moves`."""
    if type(old) is not type(new):
        return False
    if type(old) is _Tuple:
        pairs = zip(old.items, new.items)
        return len(old.items) == len(new.items) and all(corresponds(a, b, moves) for a, b in pairs)
    if type(old) is _InEngine:
        return old.view == new.view and moves.setdefault(old.twin, new.twin) is new.twin
    if type(old) is _OnHost:
        is_same = old.owner() is new.owner() and old.address == new.address
        is_remade = old.owner() is None and old.contents is not None and old.contents == new.contents
        return old.walk == new.walk and (is_same or is_remade)
    if old is new or type(old) not in kinds.scalars:
        return old is new
    return old.tobytes() == new.tobytes() if hasattr(old, "tobytes") else old == new and _sign(old) == _sign(new)


def _sign(number: Any) -> str:
    return repr(number) if type(number) in (float, complex) else ""


def rotates(note: Any, rotation: Mapping[Any, Any]) -> bool:
    if type(note) is _Tuple:
        return any(rotates(item, rotation) for item in note.items)
    return type(note) is _InEngine and rotation.get(note.twin, note.twin) is not note.twin


def after(turns: int, note: Any, value: Any, rotation: Mapping[Any, Any], made: dict[int, Any]) -> Any:
    """What a variable with this value will hold after so many turns. `made` keeps one object for each of today's."""
    if not rotates(note, rotation):
        return value
    if note.identity not in made:
        if type(note) is _Tuple:
            made[note.identity] = tuple([after(turns, *pair, rotation, made) for pair in zip(note.items, value)])
        else:
            twin = note.twin
            for _ in range(turns):
                twin = rotation[twin]
            made[note.identity] = twin.owner if note.view is None else _view(twin.owner, *note.view)
    return made[note.identity]


def _view(owner: Any, shape: Any, dtype: Any, offset: int, strides: Any, writeable: bool) -> Any:
    view = kinds.array(shape, dtype, owner.ravel("K"), offset, strides)
    view.flags.writeable = writeable
    return view
