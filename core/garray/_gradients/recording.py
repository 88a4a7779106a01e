"""Noting a backward step for each entry that depends on the arguments, and refusing whatever would lose one."""

from __future__ import annotations

import contextlib
import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any
from weakref import ref

import garray as ga
from garray._gradients import engine, kernels, routines
from garray._gradients.adjoints import Adjoints, Variable
from garray._gradients.calls import CallStep, Rule, no_rule, refusing
from garray._gradients.checkpoints import Checkpoint
from garray._gradients.engine import Entry, Form, Recipe, Storage
from garray._gradients.residuals import Keeper, Store

Array = ga.garray
Step = Callable[[Adjoints], None]

in_progress = engine.block_variable("garray_recordings", tuple[Any, ...]())
"""The recordings of this thread, outermost first."""

_CURE = "If it is meant as a constant, as in a log, use garray.stop_gradient(x)."


def _user_line() -> str:
    frame = engine.user_frame()
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"


def recording_of(arrays: Sequence[Array]) -> Recording | None:
    """The newest recording, of any thread, in which one of the arrays is differentiated."""
    return next((one for one in engine.observers()[::-1] if any(map(one.variable_of, arrays))), None)


class Recording:
    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.store = Store()
        self.keeper: Keeper = self.store
        self._variables: dict[ref[Storage], Variable] = {}

    @contextlib.contextmanager
    def watching(self, arrays: Sequence[Array]) -> Iterator[None]:
        """Record what happens on the devices of these arrays."""
        stop = engine.watch(self, arrays)
        token = in_progress.set((*in_progress.get(), self))
        try:
            yield
        finally:
            stop()
            in_progress.reset(token)
            self._variables.clear()

    @contextlib.contextmanager
    def checkpoint(self) -> Iterator[None]:
        checkpoint = self.keeper = Checkpoint(self.keeper)
        self.steps.append(checkpoint.forget)
        try:
            yield
        finally:
            self.keeper = checkpoint.outer
            checkpoint.close()
            self.steps.append(checkpoint.run_again)

    def variable_of(self, x: Array) -> Variable | None:
        return self._variables.get(ref(engine.locate(x)[0]))

    def differentiate_by(self, x: Array) -> Variable:
        """`x` is a new array."""
        storage = engine.locate(x)[0]
        variable = self._variables[ref(storage)] = Variable(storage, x.dtype)
        return variable

    def hold_constant(self, x: Array) -> None:
        """`x` is a new array. An outer recording still differentiates it."""
        self._variables.pop(ref(engine.locate(x)[0]), None)

    def note_call(
        self,
        rule: Rule,
        options: tuple[Any, ...],
        inputs: Sequence[Array],
        outputs: Sequence[Array],
        write: Callable[[], None] = lambda: None,
    ) -> None:
        """Differentiate new arrays by a rule. If they are about to be made, `write` tells the keeper so."""
        step = CallStep(rule, options, inputs, [*map(self.variable_of, inputs)], self.keeper)
        write()
        floats = [x for x in outputs if x.dtype.kind in "fc"]
        for x, variable in zip(floats, step.finish(floats, self.keeper)):
            self._variables[ref(engine.locate(x)[0])] = variable
        self.steps.append(step)

    # What the engine tells

    def leaving(self, x: Array) -> None:
        if self.variable_of(x) is None:
            engine.atomically(x, self.store.copy_from, engine.locate(x)[0])  # another library may write to it
        else:
            raise TypeError(
                f"A value that is being differentiated would lose its gradient at {_user_line()}, where it leaves its "
                f"device for a Python number, a NumPy array, another device or a kernel with no custom_vjp. {_CURE}"
            )

    def returned(self, name: str, options: tuple[Any, ...], inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        if any(map(self.variable_of, inputs)):
            self.note_call(routines.rule_for(name, options) or refusing(name), options, inputs, outputs)

    def entering(self, entry: Entry) -> None:
        """This is called for every entry, so it trades some elegance for microseconds."""
        if self.store.is_copying:
            return
        recipe: Any = entry.operation
        storages, offsets, scalars, known = entry.storages, entry.offsets, entry.scalars, self._variables
        keeper, out, variables, parts = self.keeper, storages[0], [], []
        for storage in storages:
            variables.append(variable := known.get(ref(storage)))
            parts.append(variable and variable.part)
        if not any(parts):
            keeper.before(recipe, storages, offsets, scalars)
            return
        rule = _checked_rule(recipe, len(scalars) == 1 and 0 < abs(scalars[0]) < math.inf, *parts)
        if rule is None:
            (self._routine if engine.outline_of(recipe).routine else self._declared)(recipe, storages, offsets, scalars)
            return
        is_new = rule.is_whole or variables[0] is None
        if is_new and not rule.sources:
            keeper.before(recipe, storages, offsets, scalars)
            known.pop(ref(out), None)
            return
        if engine.is_shared(out):
            raise TypeError(
                f"A value that is being differentiated would lose its gradient at {_user_line()}, where it is written "
                f"into memory that another library shares. {_CURE}"
            )
        step = kernels.Step()
        step.rule, step.variables, step.offsets, step.scalars = rule, variables, offsets, scalars
        step.is_new = is_new
        step.kept = kept = {}
        for k, reaches_all in rule.keeps_inputs:
            kept[k] = keeper.keep(engine.view(storages[k], rule.views[k], offsets[k]), reaches_all)
        if rule.keeps_target:
            kept[kernels.BEFORE] = keeper.keep(engine.flat(out, rule.dtype))
        keeper.before(recipe, storages, offsets, scalars)
        if rule.keeps_result:
            kept[0] = keeper.keep(
                engine.flat(out, rule.dtype) if rule.form.scatters else engine.view(out, rule.views[0], offsets[0])
            )
        if is_new:
            variables[0] = known[ref(out)] = Variable(out, rule.dtype)
        self.steps.append(
            functools.partial(_refuse, step.variables[0], rule.refusal, _user_line()) if rule.refusal else step
        )

    def _declared(
        self, recipe: Recipe, storages: tuple[Storage, ...], offsets: tuple[int, ...], scalars: tuple[Any, ...]
    ) -> None:
        form = engine.form_of(recipe)
        layouts = [engine.layout(form.shape, access.strides, access.dtype) for access in form.accesses]
        _, result, *inputs = map(engine.view, storages, layouts, offsets)
        rule = routines.RULES[form.name.removeprefix(engine.DECLARATION)]
        self.note_call(rule, (), inputs, [engine.flat(storages[1], result.dtype)])

    def _routine(
        self, recipe: Recipe, storages: tuple[Storage, ...], offsets: tuple[int, ...], scalars: tuple[Any, ...]
    ) -> None:
        form, layouts = _routine_of(recipe)
        assert form.routine is not None
        if form.name.startswith("kernel "):  # a user's, which may write anywhere
            raise no_rule(form.name, _user_line())
        arrays = [*map(engine.view, storages, layouts, offsets)]
        name, options = form.routine.name, form.routine.options
        self.note_call(
            routines.rule_for(name, options) or refusing(form.name),
            options,
            arrays[form.outputs :],
            arrays[: form.outputs],
            lambda: self.keeper.before(recipe, storages, offsets, scalars),
        )


@functools.lru_cache(4096)
def _checked_rule(recipe: Recipe, ordinary_scalars: bool, *parts: str | None) -> kernels.Rule | None:
    """`parts` has that of each operand's variable, if it has one. None for a routine or a declaration."""
    outline = engine.outline_of(recipe)
    for part, access in zip(parts, outline.accesses):
        if part and part != access.dtype.char.lower():
            raise no_rule(f"a view of an array's bytes as {access.dtype}", _user_line())
    if outline.routine or outline.name.startswith(engine.DECLARATION):
        return None
    return kernels.Rule(recipe, tuple(map(bool, parts)), ordinary_scalars)


@functools.lru_cache(1024)
def _routine_of(recipe: Recipe) -> tuple[Form, list[engine.Layout]]:
    form = engine.form_of(recipe)
    assert form.routine is not None
    return form, [engine.layout(x.shape, x.strides, x.dtype) for x in (*form.routine.outputs, *form.routine.inputs)]


def _refuse(result: Variable | None, what: str, line: str, adjoints: Adjoints) -> None:
    if result in adjoints:
        raise no_rule(what, line)
