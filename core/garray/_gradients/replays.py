"""The trace cache of backward passes: one that repeats an earlier one appends the same entries, and runs no step.

The key has all that a step's entries depend on, but for the contents of the arrays. Making it is on the hot path.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import garray as ga
from garray._gradients import engine, kernels
from garray._gradients.adjoints import Variable
from garray._gradients.calls import CallStep
from garray._gradients.engine import Layout, Storage

Array = ga.garray

_MOST_STEPS = 256
_SEEN, _NEVER = object(), object()


def backward(
    take_steps: Callable[[], list[Array]],
    steps: list[Any],
    ends: Sequence[tuple[Variable | None, Layout, int]],
    seeds: Sequence[Array],
) -> list[Array]:
    """`take_steps()`, which empties `steps`. `ends` are the views whose adjoints it sets from `seeds`, and reads."""
    described = None if len(steps) > _MOST_STEPS or engine.observers() else _described(steps, ends, seeds)
    if described is None:
        return take_steps()
    key, given = described
    del described
    traces, weight = engine.traces_on(given[0]), 1 + len(steps) // 8
    found = traces.get(key)
    if found is None:
        traces.put(key, _SEEN, weight)
    elif found is _SEEN:
        gradients, trace = engine.atomically(seeds[0], engine.traced, take_steps, given)
        traces.put(key, trace or _NEVER, weight)
        return gradients
    elif found is not _NEVER:
        return found.replay(given, steps.clear)
    given.clear()
    return take_steps()


def _described(
    steps: Sequence[Any], ends: Sequence[tuple[Variable | None, Layout, int]], seeds: Sequence[Array]
) -> tuple[tuple[Any, ...], list[Storage]] | None:
    """The key, and the storages that the pass reads. None if a step may do more than record."""
    key: list[Any] = [backward, len(steps), len(ends), len(seeds)]
    variables: list[Any] = []
    arrays = [*seeds]
    for step in steps:
        if type(step) is kernels.Step:
            scalars = step.scalars
            key += step.rule, step.is_new, step.offsets, repr(scalars) if 0 in scalars else scalars  # 0.0 == -0.0
            variables += step.variables
            for residual in step.kept.values():
                arrays.append(residual.array)
        elif type(step) is CallStep and (parts := step.description()):
            key.append(parts[0])
            variables += parts[1]
            arrays += parts[2]
        else:
            return None
    for variable, layout, offset in ends:
        variables.append(variable)
        key += layout, offset
    numbers: dict[Variable | None, int] = {None: 0}
    for variable in variables:
        if variable in numbers:
            key.append(numbers[variable])
        else:
            numbers[variable] = len(numbers)
            key += None, variable.nbytes, variable.part, variable.tape
    given = engine.describe(arrays, key)
    return (tuple(key), given) if given and seeds else None
