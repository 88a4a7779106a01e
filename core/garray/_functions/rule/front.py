"""The rule's first look at a call. Every public function pays for it, so it trades elegance for nanoseconds.

A wrapper of `*args, **options` costs 300 to 600 ns. One with the function's own parameters costs about a quarter of
that, so it is written out as source, as `dataclasses` writes `__init__`, when the function is first called:

    def ptp(a, axis, out, keepdims):
        if (_result := _replay(a, axis, out, keepdims)) is not NotImplemented:  # its scan stands for the next line's
            return _result
        if (_type(a) is _garray or ...) and out is None:
            try:
                return _ours(a, axis, out, keepdims)
            except Exception:
                ...
        return _rule.call(*_as_given(locals()))
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from inspect import Parameter
from types import FunctionType
from typing import Any

import numpy as np

from garray._array.array import garray
from garray._array.traces import Traced
from garray._functions.rule.deciding import TAKE_MORE, Args, Options, Rule
from garray.backend import DTYPES

_PLAIN = frozenset((
    garray, bool, int, float, complex, str, type, object, type(None), np.int64, np.float32, np.float64,
    *map(type, DTYPES),
))  # fmt: skip
"""The types of arguments that leave a call ours, unless it then asks for a dtype or a case that we lack."""

_FILE = f"{__file__} (written)"  # inside the package, so that warnings look past it for the caller
_SOURCE = """\
def by_place({names}):
    return _ours({arguments})

def function({parameters}):
    if {traceable} and (_result := _replay({names})) is not NotImplemented:
        return _result
    if {plain}:
        try:
            return {call}
        except Exception:  # named, it would be in `locals()`, and pin every frame in a cycle
            if not _rule.excuses(_exception(), *_as_given(locals())):
                raise
        return _rule.hand_over(*_as_given(locals()))
    return _rule.call(*_as_given(locals()))
"""


def _is_plain_sequence(value: Any) -> bool:
    if type(value) is not list and type(value) is not tuple:
        return False
    for item in value:
        if type(item) is not garray:
            return type(item) is int or type(item) is float or _PLAIN.issuperset(map(type, value))
    return True


def _test(p: Parameter) -> str | None:
    """Source that tells whether an argument is plain, or None if the parameter takes no arrays."""
    name = p.name
    if p.kind is p.VAR_KEYWORD:
        return f"(not {name} or 'like' not in {name} and _PLAIN.issuperset(map(_type, {name}.values())))"
    if p.kind is p.VAR_POSITIONAL:
        return f"_PLAIN.issuperset(map(_type, {name}))"
    if name == "out":  # a call that writes takes the long way, which makes it atomic
        return "out is None"
    if not str(p.annotation).startswith(("Any", "garray", "Sequence[Any]")):
        return None
    if str(p.annotation).startswith("Sequence"):
        return f"(_is_plain_sequence({name}) or _type({name}) in _PLAIN)"
    unset = "" if p.default is p.empty else f"{name} is _default_{name} or "
    return f"({unset}_type({name}) is _garray or _type({name}) in _PLAIN or _is_plain_sequence({name}))"


def _source(rule: Rule) -> str:
    own = list(rule.signature.parameters.values())
    spelled: dict[int, str] = {
        Parameter.VAR_POSITIONAL: "*{0}",
        Parameter.KEYWORD_ONLY: "{0}={0}",
        Parameter.VAR_KEYWORD: "**{0}",
    }
    bare, tests = [p.replace(default=p.empty, annotation=p.empty) for p in own], [*map(_test, own)]
    traceable = [str(rule.repeats and rule.target is None)]
    if rule.of_numbers:
        tests[0] = "_type({0}) is _garray and {0}._number is None".format(own[0].name)
        traceable.append(f"_type({own[0].name}) is _garray")
    tests += [] if rule.target is None else ["False"]
    if rule.name in TAKE_MORE and own[-1].kind is not Parameter.VAR_KEYWORD:
        bare.append(Parameter("_more", Parameter.VAR_KEYWORD))
        tests.append("not _more")
        traceable.append("not _more")
    arguments = [spelled.get(p.kind, "{0}").format(p.name) for p in own]
    call = f"_ours({', '.join(arguments)})"
    if own and own[-1].kind is Parameter.VAR_KEYWORD:  # `**` is slow even when it has nothing to pass
        call += f" if {own[-1].name} else _ours({', '.join(arguments[:-1])})"
        traceable.append(f"not {own[-1].name}")
    return _SOURCE.format(
        parameters=str(type(rule.signature)(bare))[1:-1],
        plain=" and ".join(filter(None, tests)) or True,
        call=call,
        traceable=" and ".join(traceable),
        names=", ".join(p.name for p in own if p.kind is not p.VAR_KEYWORD),
        arguments=", ".join(argument for argument in arguments if not argument.startswith("**")),
    )


def _as_given(rule: Rule, values: dict[str, Any]) -> tuple[Args, Options]:
    """A call's arguments, from its parameters' values. Our defaults are left out, since NumPy's may differ."""
    parameters = rule.signature.parameters.values()
    args: list[Any] = []
    options, by_place = dict(values.get("_more", ())), True
    spare = next((values[p.name] for p in parameters if p.kind is p.VAR_POSITIONAL), ())
    for p in parameters:
        value = values[p.name]
        if p.kind is p.VAR_KEYWORD:
            options |= value
        elif p.kind < p.VAR_POSITIONAL and (spare or (by_place and value is not p.default)):
            args.append(value)
        elif p.kind is not p.VAR_POSITIONAL:
            by_place = False
            options |= {} if value is p.default else {p.name: value}
    return (*args, *spare), options


def _unwritten(*args: Any, **options: Any) -> Any:
    return globals()["_write"]()(*args, **options)


def ruled(rule: Rule) -> Callable[..., Any]:
    """`rule.ours`, which is a Python function, with the rule in front."""
    ours = rule.ours
    scope = {"_ours": ours, "_rule": rule, "_type": type, "_garray": garray, "_PLAIN": _PLAIN, "__name__": __name__}
    front = FunctionType(_unwritten.__code__, scope)

    def write() -> FunctionType:
        written: dict[str, FunctionType] = {}
        scope.update(_is_plain_sequence=_is_plain_sequence, _as_given=functools.partial(_as_given, rule))
        scope.update(_exception=sys.exception)
        scope.update({f"_default_{p.name}": p.default for p in rule.signature.parameters.values()})
        exec(compile(_source(rule), _FILE, "exec"), scope, written)
        scope["_replay"] = Traced(written["by_place"]).replay
        front.__defaults__, front.__kwdefaults__ = ours.__defaults__, ours.__kwdefaults__
        front.__code__ = written["function"].__code__.replace(co_name=ours.__name__)
        return front

    scope["_write"] = write
    return functools.update_wrapper(front, ours)
