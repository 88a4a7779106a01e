"""Write the passes of a reduction along its rows."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator, Sequence

from garray.backend import Apply, Effect, Fold, Load
from garray_codegen import _expressions as c
from garray_codegen._analysis import ancestors, is_along_row, is_float_product, passes, phases, varying
from garray_codegen._indices import write_indices
from garray_codegen._library import has_helper, type_name
from garray_codegen._loops import Kind
from garray_codegen._merging import Accumulator, Merger
from garray_codegen._writer import Writer

_RUN = 32
"""How many floats are added one after another before their sum is added, with compensation, to a total."""
_MAX_HELD = 4

EXTREME = "extreme"
"""An op for use within this package: the value at the place that an `argmin` or `argmax` found."""


class ReductionWriter:
    def __init__(self, out: Writer) -> None:
        self.out, self.kernel, self.shape = out, out.kernel, out.shape
        self.inner = varying(self.kernel, self.shape.strides, range(self.shape.kept, self.shape.rank), folds_vary=False)
        self.phase = phases(self.kernel)
        self.merger = Merger(out)
        self._unread = set(self.shape.streamed)

    def write(self) -> None:
        out, kernel, shape = self.out, self.kernel, self.shape
        along = [e for e in kernel.effects if is_along_row(e, shape.strides, shape.kept, self.inner)]
        once = [e for e in kernel.effects if e not in along]
        count = passes(kernel, shape.strides, shape.kept)
        folds = [[a for a in self._accumulators() if self.phase[a.number] == k + 1] for k in range(count)]
        # Writes wait for the last pass, since earlier ones may read the same memory again.
        effects: list[Sequence[Effect]] = [*[()] * (count - 1), along]
        roots = [
            {arg for step in (*(a.fold for a in accumulators), *acts) for arg in step.args}
            for accumulators, acts in zip(folds, effects)
        ]
        self._hold_between(roots)
        # These come before the first barrier, and so before any item can store over them.
        out.compute(n for n, node in enumerate(kernel.nodes) if isinstance(node, Load) and n not in self.inner)
        for k in range(count):
            out.compute(self._per_row(roots[k]))
            out.prepare_divisors()
            self._pass(folds[k], effects[k], roots[k])
            self.merger.lanes(folds[k])
            self.merger.parts(folds[k], to_all=k < count - 1)
            for accumulator in folds[k]:
                self._name_result(accumulator)
        scratch = f"buffer{1 + max(operand.buffer or 0 for operand in kernel.operands)}"
        with self.merger.splits(folds[-1], scratch) if shape.finishes else contextlib.nullcontext():
            if once:
                with out.when("active && part == 0" if shape.group_size > 1 else ""):
                    out.compute(arg for effect in once for arg in effect.args)
                    out.perform(once)

    def _folds(self) -> list[tuple[int, Fold]]:
        return [(number, node) for number, node in enumerate(self.kernel.nodes) if isinstance(node, Fold)]

    def _accumulators(self) -> list[Accumulator]:
        """On a GPU a row's lanes share an accumulator, to save registers, unless the fold must meet values in order."""
        shape, found = self.shape, []
        place_type = "i64" if any(fold.args[1:] for _, fold in self._folds()) else "idx"
        for number, fold in self._folds():
            lanes = shape.width > 1 and (self.out.on_cpu or not shape.by_rows or fold.op.startswith("arg"))
            lanes &= not (shape.by_rows and is_float_product(fold))  # so that its factors are met in order
            dtype = self.kernel.nodes[fold.args[0]].dtype
            found.append(Accumulator(number, fold, dtype, place_type, lanes, self.out.dialect.helpers))
        return found

    def _per_row(self, roots: set[int]) -> list[int]:
        """What a pass reads that stays the same along the row."""
        needed = [n for n in ancestors(self.kernel, roots, self.out.names) if n in self.inner]
        return [n for n in {*roots, *(arg for n in needed for arg in self.kernel.nodes[n].args)} if n not in self.inner]

    def _hold_between(self, roots: Sequence[set[int]]) -> None:
        """Give arrays to the values that one pass computes and a later one reads, if there is room for them."""
        folds, seen, held = {number for number, _ in self._folds()}, set[int](), set[int]()
        for wanted in roots:
            fresh = ancestors(self.kernel, wanted, seen | folds)
            held |= seen & self.inner & {*wanted, *(arg for n in fresh for arg in self.kernel.nodes[n].args)}
            seen.update(fresh)
        if self.out.on_cpu:  # a run of memory is as quick to read again as a copy of it
            loads = {n: node.operand for n in held if isinstance(node := self.kernel.nodes[n], Load)}
            held -= {n for n, operand in loads.items() if self.shape.strides[operand][self.shape.lane_axis] == 1}
        if self.shape.held_turns and len(held) <= _MAX_HELD:
            for number in sorted(held):
                lanes = f"[{self.shape.width}]" if number in self.out.laned else ""
                self.out.line(
                    f"{type_name(self.kernel.nodes[number].dtype)} v{number}[{self.shape.held_turns}]{lanes};"
                )
                self.out.declared[number] = f"v{number}[k]"

    def _variable(self, a: Accumulator, c_type: str, name: str, value: str) -> None:
        out = self.out
        if not a.lanes:
            out.line(f"{c_type} {name} = {value};")
            return
        out.line(f"{c_type} {name}[{self.shape.width}];")
        with out.each_lane(spare=self.shape.by_rows):
            out.line(f"{name}[l] = {value};")

    def _pass(self, accumulators: Sequence[Accumulator], effects: Sequence[Effect], roots: set[int]) -> None:
        out, shape = self.out, self.shape
        on_gpu = shape.group_size > 1
        sums = [] if on_gpu and shape.held_turns else [a for a in accumulators if a.compensated]
        for a in accumulators:
            if a in sums and not on_gpu:  # set after the first run, which is often the only one
                size = f"[{shape.width}]" if a.lanes else ""
                out.line(f"{type_name(a.dtype)} total{a.number}{size}, carry{a.number}{size};")
                continue
            for (name, c_type), identity in zip(a.variables.items(), a.identities):
                self._variable(a, c_type, name, identity)
            if a in sums:
                self._variable(a, type_name(a.dtype), f"carry{a.number}", c.literal(0, a.dtype))

        outside = dict(out.names)
        with self._runs(sums) as (first, end):
            for loop in self._loops(first, end):
                with loop as live:
                    write_indices(out, "turn", range(shape.kept, shape.rank))
                    self._read_ahead(roots)
                    # With no branch around them, every turn's loads are in flight at once.
                    if live and not (effects and shape.held_turns):
                        out.compute(roots)
                    with out.when(live + " && active" * bool(effects and shape.parts)):
                        kind = out.kind_for(effects) if out.on_cpu else Kind.VECTOR
                        if out.on_cpu and shape.by_rows and any(is_float_product(a.fold) for a in accumulators):
                            kind = Kind.SCALAR
                        out.compute(roots, kind)
                        self._accumulate(accumulators, sums, kind)
                        out.perform(effects)
                out.names = {n: name for n, name in out.names.items() if n in outside or n in out.declared}

    def _read_ahead(self, roots: set[int]) -> None:
        """Prefetch each streamed operand, in the first pass that loads it."""
        out, nodes = self.out, self.kernel.nodes
        loaded = {node.operand for n in ancestors(self.kernel, roots, out.names) if isinstance(node := nodes[n], Load)}
        for operand in sorted(loaded & self._unread):
            dtype = self.kernel.operands[operand].dtype
            if has_helper("read_ahead", dtype, out.dialect.helpers):
                place = f"x{operand} + {out.position(operand, None)}"
                wanted = out.number(f"ahead{operand}")
                out.line(f"if ({wanted}) read_ahead_{type_name(dtype)}({place}, {self.shape.width});")
        self._unread -= loaded

    @property
    def _stride(self) -> str:
        """The C expression for the step from one of a work item's turns to its next."""
        return self.out.number("parts") if self.shape.group_size > 1 else "1"

    @contextlib.contextmanager
    def _runs(self, sums: Sequence[Accumulator]) -> Iterator[tuple[str, str]]:
        """Float sums add short runs, and join those with compensation. Open the loop over runs; yield its bounds."""
        if not sums:
            yield "first", "end"
            return
        out, shape, lane = self.out, self.shape, "[l]" * sums[0].lanes
        run = f"{_RUN if lane else _RUN // shape.width} * {self._stride}"
        hint = "NO_UNROLL " * (shape.group_size > 1)
        with out.block(f"{hint}for (idx start = first; start < end; start += {run})"):
            out.line(f"const idx stop = end - start < {run} ? end : start + {run};")
            for a in sums:
                self._variable(a, type_name(a.dtype), f"run{a.number}", c.literal(0, a.dtype))
            yield "start", "stop"
            each = functools.partial(out.each_lane, spare=shape.by_rows) if lane else contextlib.nullcontext
            if shape.group_size == 1:
                with out.block("if (start == first)"):
                    with each():
                        for a in sums:
                            n = a.number
                            out.line(f"total{n}{lane} = run{n}{lane}, carry{n}{lane} = {c.literal(0, a.dtype)};")
                    out.line("continue;")
            with each():
                for a in sums:
                    n = a.number
                    out.line(f"add_compensated_{type_name(a.dtype)}(&total{n}{lane}, &carry{n}{lane}, run{n}{lane});")

    def _loops(self, first: str, end: str) -> list[contextlib.AbstractContextManager[str]]:
        """The loops that between them make every turn from `first` to `end`. Each defines the C variable `turn`."""
        if self.shape.whole_batches:
            return [self._whole_batches(first, end), self._one_by_one("next", end)]
        unrolled = self.shape.batch > 1 or (self.shape.group_size > 1 and self.shape.held_turns)
        return [(self._unrolled if unrolled else self._one_by_one)(first, end)]

    @contextlib.contextmanager
    def _whole_batches(self, first: str, end: str) -> Iterator[str]:
        out, batch, stride = self.out, self.shape.batch, self._stride
        out.line(f"idx next = {first};")
        with (
            out.block(f"NO_UNROLL for (; next + {batch - 1} * {stride} < {end}; next += {batch} * {stride})"),
            out.block(f"UNROLL for (int k = 0; k < {batch}; k++)"),
        ):
            out.line(f"const idx turn = next + k * {stride};")
            yield ""

    @contextlib.contextmanager
    def _unrolled(self, first: str, end: str) -> Iterator[str]:
        """An unrolled loop. Past the end it repeats an earlier turn, so this yields the test that a turn is live."""
        out, shape, stride = self.out, self.shape, self._stride
        if shape.held_turns:
            with out.block(f"UNROLL for (int k = 0; k < {shape.held_turns}; k++)"):
                surely = f"k < {shape.held_turns - 1} || " if shape.parts else ""
                out.line(f"const b8 live = {surely}{first} + k * {stride} < {end};")
                out.line(f"const idx turn = live ? {first} + k * {stride} : 0;")
                yield "live"
        else:
            with (
                out.block(f"NO_UNROLL for (idx next = {first}; next < {end}; next += {shape.batch} * {stride})"),
                out.block(f"UNROLL for (int k = 0; k < {shape.batch}; k++)"),
            ):
                out.line(f"const b8 live = k == 0 || next + k * {stride} < {end};")
                out.line(f"const idx turn = live ? next + k * {stride} : next;")
                yield "live"

    @contextlib.contextmanager
    def _one_by_one(self, first: str, end: str) -> Iterator[str]:
        hint = "NO_UNROLL " * (self.shape.group_size > 1)
        with self.out.block(f"{hint}for (idx turn = {first}; turn < {end}; turn += {self._stride})"):
            self.out.checkpoint()
            if self.out.declared:
                self.out.line("const idx k = turn;")
            yield ""

    def _accumulate(self, accumulators: Sequence[Accumulator], sums: Sequence[Accumulator], kind: Kind) -> None:
        out, shape = self.out, self.shape

        def update(index: str) -> None:
            place = "turn"
            if shape.by_rows and shape.width > 1:
                place = "0"
                for axis in range(shape.kept, shape.rank):
                    own = index if axis == shape.lane_axis else f"at{axis}"
                    place = own if place == "0" else f"({place}) * {out.number(f'n{axis}')} + {own}"
            for a in accumulators:
                values = [out.names[arg] for arg in a.fold.args]
                ours = [f"run{a.number}{'[l]' * a.lanes}"] if a in sums else a.of_lane("l")
                if len(values) == len(ours):
                    out.line(a.merge(ours, values))
                    continue
                (total, best), (value,) = ours, values
                out.line(f"const b8 wins{a.number} = {c.beats(a.fold.op, a.dtype, value, total)};")
                out.line(f"{total} = wins{a.number} ? {value} : {total};")
                out.line(f"{best} = wins{a.number} ? {place} : {best};")

        def all_live(index: str) -> None:
            with out.loop(kind):
                update(index)

        def some_live() -> None:
            with out.each_odd_lane(), out.when("LANE_LIVE"):
                update("LANE")

        if accumulators and shape.by_rows:
            out.live_or_not(all_live, some_live)
        elif accumulators:  # a dead lane is a row of its own, which nothing stores
            all_live("LANE")

    def _name_result(self, a: Accumulator) -> None:
        variables = a.of_lane(self.merger.lane)
        self.out.names[a.number] = "(i64)" * (a.finds_place and a.place_type != "i64") + variables[-1]
        for number, node in enumerate(self.kernel.nodes):
            if isinstance(node, Apply) and node.op == EXTREME and node.args == (a.number,):
                self.out.names[number] = variables[0]
