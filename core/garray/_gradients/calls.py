"""The backward step of a call that has a rule for whole arrays: a routine, a trip to the host, or a user's function."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import garray as ga
from garray._gradients import engine
from garray._gradients.adjoints import Adjoints, Variable, distinct_part
from garray._gradients.engine import Layout
from garray._gradients.residuals import Keeper, Residual

Array = ga.garray
Shares = Sequence[Array | None]


class NoRuleError(Exception):
    """Raised by a pullback, with the case that it lacks."""


class Call(NamedTuple):
    """What a pullback knows. An array that its rule does not keep is None."""

    inputs: Sequence[Any]
    outputs: Sequence[Any]
    layouts: Sequence[Layout]
    """Those of the inputs."""
    moving: Sequence[bool]
    """Whether each input needs its share."""


class Rule(NamedTuple):
    pullback: Callable[..., Shares]
    """`pullback(call, *adjoints, *options)`, with an adjoint for each output of floats: None, if that had no effect."""
    keeps: Literal["nothing", "inputs", "other inputs"] = "nothing"
    """The last is for a product of two, in which each factor's share needs the other."""
    keeps_outputs: bool = False
    only_records: bool = False
    """Whether the pullback's entries depend on nothing but layouts and options, so that they can be replayed."""


def refusing(what: str) -> Rule:
    def pullback(*args: Any) -> Shares:
        raise NoRuleError(what)

    return Rule(pullback)


class CallStep:
    """The outputs are new arrays, each with a storage of its own."""

    def __init__(
        self,
        rule: Rule,
        options: tuple[Any, ...],
        inputs: Sequence[Array],
        variables: Sequence[Variable | None],
        keeper: Keeper,
    ) -> None:
        self._rule, self._options, self._variables = rule, options, variables
        self._places = [engine.locate(x)[1:] for x in inputs]
        needs = variables[::-1] if rule.keeps == "other inputs" else [rule.keeps == "inputs"] * len(inputs)
        self._inputs = [keeper.keep(x) if needed else None for x, needed in zip(inputs, needs)]
        frame = engine.user_frame()
        self._line = frame.f_code.co_filename, frame.f_lineno

    def finish(self, outputs: Sequence[Array], keeper: Keeper) -> list[Variable]:
        """Note the outputs, which are all floats, and return a variable for each."""
        self._outputs = [keeper.keep(x) if self._rule.keeps_outputs else None for x in outputs]
        self._layouts = [distinct_part(engine.locate(x)[1])[0] for x in outputs]
        self._results = [Variable(engine.locate(x)[0], x.dtype) for x in outputs]
        return self._results

    def description(self) -> tuple[Any, list[Variable | None], list[Array]] | None:
        """What its entries depend on, its variables, and the arrays that it reads; if its rule `only_records`."""
        if not self._rule.only_records:
            return None
        arrays = [residual.array for residual in (*self._inputs, *self._outputs) if residual is not None]
        return (self._rule, self._options, *self._places, *self._layouts), [*self._variables, *self._results], arrays

    def __call__(self, adjoints: Adjoints) -> None:
        found = [adjoints.pop(result, None) for result in self._results]
        if not any(found):
            return
        given = [adjoint and adjoint.read(layout, 0) for adjoint, layout in zip(found, self._layouts)]
        layouts, moving = [layout for layout, _ in self._places], [one is not None for one in self._variables]
        call = Call(_arrays(self._inputs), _arrays(self._outputs), layouts, moving)
        try:
            shares = self._rule.pullback(call, *given, *self._options)
        except NoRuleError as lacking:
            raise no_rule(str(lacking), "{}:{}".format(*self._line)) from None
        for variable, (layout, offset), share in zip(self._variables, self._places, shares):
            if variable is not None and share is not None:
                adjoints.add(variable, layout, offset, share)


def _arrays(residuals: Sequence[Residual | None]) -> list[Array | None]:
    return [None if residual is None else residual.array for residual in residuals]


def no_rule(what: str, line: str) -> TypeError:
    return TypeError(
        f"There is no gradient for {what}, at {line}. Give it one with garray.custom_vjp, or if its arguments are "
        "meant as constants, pass them through garray.stop_gradient."
    )
