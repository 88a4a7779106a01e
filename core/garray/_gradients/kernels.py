"""The backward step of a map, a reduction or a scatter."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import garray as ga
from garray._gradients import composed, engine, formulas
from garray._gradients.adjoints import Adjoint, Adjoints, Variable, distinct_part
from garray._gradients.engine import Elementwise, Form, Layout, Recipe, ScatterOp
from garray._gradients.formulas import ADJOINT, Derived
from garray._gradients.residuals import Residual
from garray._gradients.slopes import times
from garray.backend import Fold, Gather, Load, Scatter

Array = ga.garray
Total = Callable[[ScatterOp, Array], Array]
"""`total(op, x)` gives each element the sum or the product of `x` over all that are combined with it."""

BEFORE = -2
"""Among a step's residuals, the target of a scatter as it was. The rest have the numbers of the form's operands."""

product = Elementwise("product of an adjoint and a slope", times)


class _Source(NamedTuple):
    operand: int
    share: Derived
    places: Derived | None
    """None for a view that meets no element twice, but for its broadcasts."""
    layout: Layout
    repeats: tuple[int, ...]
    is_unchanged: bool
    """Whether its share is a map's adjoint as it stands."""


class Rule:
    """How to differentiate a recipe by some of its operands, and what that needs to have been kept."""

    def __init__(self, recipe: Recipe, moving: tuple[bool, ...], ordinary_scalars: bool) -> None:
        self.form, self.outline = form, outline = engine.form_of(recipe), engine.outline_of(recipe)
        effect = form.effects[0]
        last = effect if isinstance(effect, Scatter) else form.nodes[effect.args[0]]
        self.op = last.op if isinstance(last, Scatter | Fold) else None
        self.views = [_view_of(form, operand) for operand in range(form.arrays)]
        self.walks = [engine.layout(form.shape, x.strides, x.dtype) for x in form.accesses[: form.arrays]]
        """Each operand's view with its broadcasts, which `views` leave out."""
        self.result = distinct_part(self.views[0])[0]
        self.dtype, self.is_whole = form.accesses[0].dtype, form.whole
        self.order = tuple(engine.memory_order(form.shape, [access.strides for access in form.accesses[: form.arrays]]))
        numbers = [n for n in formulas.sources_of(outline) if moving[outline.nodes[n].operand]]  # type: ignore[union-attr]
        self.sources = [self._source(n, ordinary_scalars) for n in numbers]
        self.refusal = _refusal(form) if self.sources else None
        needed = [one for source in self.sources for one in (source.share, source.places) if one is not None]
        compares = self.op not in (None, "sum", "add", "write")
        if form.scatters and (self.sources or self.op != "add"):
            needed.append(formulas.places_of(outline, None))
        if compares:
            needed.append(formulas.value_of(outline))
        kept = {operand for formula in needed for operand in formula.arrays}
        self.keeps_inputs = [(k, form.accesses[k].scattered) for k in sorted(kept - {ADJOINT, 0})]
        self.keeps_target = compares and form.scatters
        self.keeps_result = 0 in kept or self.op in ("min", "max", "minimum", "maximum")

    def _source(self, number: int, ordinary_scalars: bool) -> _Source:
        node = self.outline.nodes[number]
        assert isinstance(node, Load | Gather)
        layout, repeats, overlaps = distinct_part(self.walks[node.operand])
        places = formulas.places_of(self.outline, number) if overlaps or isinstance(node, Gather) else None
        share = formulas.share_of(self.outline, number, ordinary_scalars)
        return _Source(node.operand, share, places, layout, repeats, len(share.nodes) == 1 and self.op is None)


def _view_of(form: Form, operand: int) -> Layout:
    dtype, strides, _ = form.accesses[operand]
    return engine.layout(tuple([n if stride else 1 for n, stride in zip(form.shape, strides)]), strides, dtype)


def _refusal(form: Form) -> str | None:
    if formulas.is_sampler(form) and form.name not in composed.SMOOTH_SAMPLERS:
        return f"a draw from the {form.name} distribution, by its parameters"
    return composed.WITHOUT_RULE.get(form.name)


class Step:
    """One entry. `variables` has its result's, and then each input's or None."""

    __slots__ = ("is_new", "kept", "offsets", "rule", "scalars", "variables")

    rule: Rule
    variables: list[Any]
    is_new: bool
    """Whether the result's variable begins here."""
    offsets: tuple[int, ...]
    scalars: tuple[Any, ...]
    kept: dict[int, Residual]

    def __call__(self, adjoints: Adjoints) -> None:
        rule, result = self.rule, self.variables[0]
        adjoint = adjoints.pop(result, None) if self.is_new else adjoints.get(result)
        if adjoint is None:
            return
        sources, offsets = rule.sources, self.offsets
        if not rule.form.scatters:
            if self.is_new:
                g = adjoint.read(rule.result, offsets[0])
            elif carried := next(filter(self._carries, sources), None):
                g = adjoint.read(rule.result, offsets[0], is_last=False)
                sources = [source for source in sources if source is not carried]
            else:
                g = adjoint.take(rule.result, offsets[0])
            if rule.op is not None:
                g = self._unfolded(g)
        elif sources or rule.op != "add":
            g = self._unscattered(adjoint)
        for source in sources:
            variable: Variable = self.variables[source.operand]
            if source.places is not None and (shifts := engine.shifts_of(rule.form, self.scalars)):
                back = ga.roll(g, [-shift for shift in shifts.values()], list(shifts))  # it fuses, unlike a scatter
                adjoints.add(variable, rule.walks[source.operand], offsets[source.operand], back)
                continue
            share = g if source.is_unchanged else self._evaluate(source.share, g)
            if source.places is not None:
                memory = adjoints[variable].memory(share.dtype)
                places = self._evaluate(source.places, g, offsets[source.operand])
                is_checked = rule.form.effects[1:] and not rule.form.scatters
                engine.combine_at("add", memory, places, share, "the gradient of indexing" if is_checked else None)
                continue
            if source.repeats:
                share = engine.fold("sum", share, source.repeats, True)
            adjoints[variable].add(source.layout, offsets[source.operand], share)

    def _carries(self, source: _Source) -> bool:
        """Whether it is the view that is written, and keeps its adjoint, as `u` does in `u += v`."""
        k, accesses = source.operand, self.rule.form.accesses
        is_same = self.variables[k] is self.variables[0] and self.offsets[k] == self.offsets[0]
        return is_same and source.is_unchanged and accesses[k] == accesses[0]

    def _evaluate(self, formula: Derived, g: Array, offset: int = 0) -> Array:
        form = self.rule.form
        if len(formula.nodes) == 1 and formula.arrays:
            x = g if formula.arrays[0] == ADJOINT else self.kept[formula.arrays[0]].array
            return x if x.shape == form.shape else engine.stretched(x, form.shape)
        arrays = []
        for operand in formula.arrays:
            arrays.append(g if operand == ADJOINT else self.kept[operand].array)
        counters = [form.accesses[operand].strides for operand in formula.counters] if formula.counters else ()
        scalars = formula.scalars and tuple([(*self.scalars, offset)[k] for k in formula.scalars])
        return engine.evaluate(formula, g, form.shape, self.rule.order, arrays, counters, scalars)

    def _unfolded(self, g: Array) -> Array:
        """The adjoint of each term of a reduction."""
        rule = self.rule
        if rule.op == "sum":
            return g
        terms, axes = self._evaluate(formulas.value_of(rule.outline), g), rule.form.reduced
        if rule.op == "prod":
            return product(g, others(terms, lambda op, x: getattr(ga, op).reduce(x, axes, keepdims=True)).conj())
        is_extreme = terms == self.kept[0].array
        return ga.where(is_extreme, g / engine.fold("sum", is_extreme, axes, True, g.dtype), 0)

    def _unscattered(self, adjoint: Adjoint) -> Array:
        """The adjoint of each value that was scattered. That of the target becomes what it was before."""
        rule = self.rule
        memory = adjoint.memory(rule.result.dtype)
        places = self._evaluate(formulas.places_of(rule.outline, None), memory, self.offsets[0])
        g = engine.pick(memory, places)
        if rule.op == "add":
            return g

        def total(op: ScatterOp, x: Array) -> Array:
            table = ga.empty(len(memory), x.dtype, device=x.device)
            engine.combine_at("write", table, places, ga.full((), op == "multiply", x.dtype, device=x.device))
            engine.combine_at(op, table, places, x)
            return engine.pick(table, places)

        if rule.op == "write":  # a place is repeated only with equal values, which then share its adjoint
            engine.combine_at("write", memory, places, ga.zeros((), memory.dtype, device=memory.device))
            if not rule.sources:
                return g
            return g / ga.maximum(total("add", ga.ones((), "int32", device=g.device)), 1).astype(g.dtype)
        terms = self._evaluate(formulas.value_of(rule.outline), g)
        before = engine.pick(self.kept[BEFORE].array, places).astype(g.dtype)
        if rule.op == "multiply":
            engine.combine_at("write", memory, places, product(g, total("multiply", terms).conj()))
            return product(g, product(before, others(terms, total)).conj())
        extreme = engine.pick(self.kept[0].array, places)
        is_extreme, stayed = terms == extreme, before == extreme
        share = g / ga.maximum(total("add", is_extreme.astype("int32")) + stayed, 1).astype(g.dtype)
        engine.combine_at("write", memory, places, ga.where(stayed, share, 0))
        return ga.where(is_extreme, share, 0)


def others(factors: Array, total: Total) -> Array:
    """For each factor, the product of the others. Zeros are set aside, in a way that keeps second derivatives right."""
    is_zero = factors == 0
    nonzero, zero = ga.where(is_zero, 1, factors), ga.where(is_zero, factors, 0)
    count = is_zero.astype("int32")
    other_zeros = total("add", count) - count
    their_product = ga.where(other_zeros == 0, 1, ga.where(other_zeros == 1, total("add", zero) - zero, 0))
    return product(total("multiply", nonzero) / nonzero, their_product)
