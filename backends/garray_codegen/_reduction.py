"""Write the passes of a reduction along its rows, and the merging of lanes and work items after each."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass

from garray.backend import Apply, Effect, Fold, Load
from garray_codegen import _expressions as c
from garray_codegen._analysis import ancestors, is_along_row, passes, phases, varying
from garray_codegen._indices import write_indices
from garray_codegen._library import type_name
from garray_codegen._loops import Kind
from garray_codegen._writer import Writer

_RUN = 32
"""How many floats a lane adds one after another before it adds their sum, with compensation, to its total."""
_MAX_HELD = 4
_VECTOR_BYTES = 32

EXTREME = "extreme"
"""An op for use within this package: the value at the place that an `argmin` or `argmax` found."""


@dataclass(frozen=True)
class _Accumulator:
    """A fold in progress. A second argument, if it has one, gives each value's place."""

    number: int
    fold: Fold
    dtype: c.DType

    @property
    def finds_place(self) -> bool:
        return self.fold.op.startswith("arg")

    @property
    def compensated(self) -> bool:
        return self.fold.op == "sum" and self.dtype.kind in "fc"

    def merge(self, total: str, place: str, other: str, other_place: str, branch: bool = True) -> str:
        """A statement that folds another partial result into this one."""
        op = self.fold.op
        if op in ("min", "max") and self.dtype.kind == "f" and not branch:  # the inner choice is one instruction
            plain = f"{total} {'<' if op == 'min' else '>'} {other} ? {total} : {other}"
            return f"{total} = {total} != {total} ? {total} : {plain};"
        if not self.finds_place:
            return f"{total} = {c.operation(c.COMBINE[op], self.dtype, [total, other])};"
        wins, loses = c.beats(op, self.dtype, other, total), c.beats(op, self.dtype, total, other)
        if not branch:
            choices = f"{total} = wins ? {other} : {total}; {place} = wins ? {other_place} : {place};"
            return f"{{ const b8 wins = {wins} | (!{loses} & ({other_place} < {place})); {choices} }}"
        return f"if ({wins} || (!{loses} && {other_place} < {place})) {{ {total} = {other}; {place} = {other_place}; }}"


class ReductionWriter:
    def __init__(self, out: Writer) -> None:
        self.out, self.kernel, self.shape = out, out.kernel, out.shape
        self.inner = varying(self.kernel, self.shape.strides, range(self.shape.kept, self.shape.rank), folds_vary=False)
        self.phase = phases(self.kernel)
        self.lane = "[l]" if self.shape.width > 1 else ""
        self.place_type = "i64" if any(isinstance(n, Fold) and n.args[1:] for n in self.kernel.nodes) else "idx"
        self.shared: dict[str, str] = {}
        """The declarations of the arrays that a group shares."""

    def write(self) -> None:
        out, kernel, shape = self.out, self.kernel, self.shape
        along = [e for e in kernel.effects if is_along_row(e, shape.strides, shape.kept, self.inner)]
        once = [e for e in kernel.effects if e not in along]
        count = passes(kernel, shape.strides, shape.kept)
        folds = [
            [
                _Accumulator(n, node, kernel.nodes[node.args[0]].dtype)
                for n, node in self._folds()
                if self.phase[n] == k + 1
            ]
            for k in range(count)
        ]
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
            self._pass(folds[k], effects[k], roots[k])
            if self.lane and shape.by_rows and out.on_cpu and folds[k]:
                self._merge_lanes(folds[k])
            for accumulator in folds[k]:
                self._finish(accumulator)
        out.compute(arg for effect in once for arg in effect.args)
        if once:
            with out.when("active && part == 0" if shape.group_size > 1 else ""):
                out.perform(once)

    def _folds(self) -> list[tuple[int, Fold]]:
        return [(number, node) for number, node in enumerate(self.kernel.nodes) if isinstance(node, Fold)]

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

    def _variable(self, c_type: str, name: str, value: str) -> None:
        out = self.out
        if not self.lane:
            out.line(f"{c_type} {name} = {value};")
            return
        out.line(f"{c_type} {name}[{self.shape.width}];")
        with out.each_lane(spare=self.shape.by_rows):
            out.line(f"{name}[l] = {value};")

    def _pass(self, accumulators: Sequence[_Accumulator], effects: Sequence[Effect], roots: set[int]) -> None:
        out, shape, lane = self.out, self.shape, self.lane
        on_gpu = shape.group_size > 1
        unrolled = on_gpu and shape.held_turns > 0
        sums = [] if unrolled else [a for a in accumulators if a.compensated]
        for a in accumulators:
            if a in sums and not on_gpu:  # set after the first run, which is often the only one
                size = f"[{shape.width}]" if lane else ""
                out.line(f"{type_name(a.dtype)} total{a.number}{size}, carry{a.number}{size};")
                continue
            self._variable(type_name(a.dtype), f"total{a.number}", c.identity(a.fold.op, a.dtype))
            if a.finds_place:  # stays 0 only if every value is the identity, and then 0 is right
                self._variable(self.place_type, f"place{a.number}", "0")
            if a in sums:
                self._variable(type_name(a.dtype), f"carry{a.number}", c.literal(0, a.dtype))

        step = out.number("parts") if on_gpu else "1"
        outside = dict(out.names)
        with contextlib.ExitStack() as runs:
            first, end = "first", "end"
            if sums:
                runs.enter_context(out.block(f"for (idx start = first; start < end; start += {_RUN} * {step})"))
                out.line(f"const idx stop = end - start < {_RUN} * {step} ? end : start + {_RUN} * {step};")
                first, end = "start", "stop"
                for a in sums:
                    self._variable(type_name(a.dtype), f"run{a.number}", c.literal(0, a.dtype))
            with contextlib.ExitStack() as turns:
                if unrolled:
                    turns.enter_context(out.block(f"UNROLL for (int k = 0; k < {shape.held_turns}; k++)"))
                    out.line(f"const b8 live = first + k * {step} < end;")
                    out.line(f"const idx turn = live ? first + k * {step} : 0;")
                else:
                    hint = "UNROLL_A_LITTLE " if on_gpu and len(self.inner) <= 16 else ""
                    turns.enter_context(out.block(f"{hint}for (idx turn = {first}; turn < {end}; turn += {step})"))
                    if out.declared:
                        out.line("const idx k = turn;")
                write_indices(out, "turn", range(shape.kept, shape.rank))
                if unrolled and not effects:  # with no branch around them, every turn's loads are in flight at once
                    out.compute(roots)
                turns.enter_context(out.when("live" * unrolled))
                kind = out.kind_for(effects) if out.on_cpu else Kind.VECTOR
                out.compute(roots, kind)
                self._accumulate(accumulators, sums, kind)
                out.perform(effects)
            if sums:
                self._add_runs(sums)
        out.names = {n: name for n, name in out.names.items() if n in outside or n in out.declared}

    def _add_runs(self, sums: Sequence[_Accumulator]) -> None:
        out, lane = self.out, self.lane
        if self.shape.group_size == 1:
            with out.block("if (start == first)"):
                with out.each_lane(spare=self.shape.by_rows):
                    for a in sums:
                        n = a.number
                        out.line(f"total{n}{lane} = run{n}{lane}, carry{n}{lane} = {c.literal(0, a.dtype)};")
                out.line("continue;")
        with out.each_lane(spare=self.shape.by_rows):
            for a in sums:
                n = a.number
                out.line(f"add_compensated_{type_name(a.dtype)}(&total{n}{lane}, &carry{n}{lane}, run{n}{lane});")

    def _accumulate(self, accumulators: Sequence[_Accumulator], sums: Sequence[_Accumulator], kind: Kind) -> None:
        out, shape, lane = self.out, self.shape, self.lane

        def update(index: str) -> None:
            place = "turn"
            if shape.by_rows and lane:
                place = "0"
                for axis in range(shape.kept, shape.rank):
                    own = index if axis == shape.lane_axis else f"at{axis}"
                    place = own if place == "0" else f"({place}) * {out.number(f'n{axis}')} + {own}"
            for a in accumulators:
                value, *given = (out.names[arg] for arg in a.fold.args)
                total, best = f"{'run' if a in sums else 'total'}{a.number}{lane}", f"place{a.number}{lane}"
                if not a.finds_place or given:
                    out.line(a.merge(total, best, value, "".join(given)))
                    continue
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

    def _merge_lanes(self, accumulators: Sequence[_Accumulator]) -> None:
        """On a CPU: fold the lanes into one vector's worth, and those into the first lane."""
        out, few = self.out, _VECTOR_BYTES // max(4, min(8, *(a.dtype.itemsize for a in accumulators)))

        def merge(into: str, other: str) -> None:
            for a in accumulators:
                names = [f"{array}{a.number}[{lane}]" for lane in (into, other) for array in ("total", "place")]
                out.line(a.merge(names[0], names[1], names[2], names[3], branch=False))

        def tree(count: int, lane: str) -> None:
            while count := count // 2:
                for k in range(count):
                    merge(lane.format(k), lane.format(k + count))

        with out.block(f"LANE_LOOP for (int l = 0; l < {few}; l++)"):
            tree(self.shape.width // few, f"l + {few} * {{}}")
        tree(few, "{}")

    def _finish(self, a: _Accumulator) -> None:
        out, shape, lane = self.out, self.shape, self.lane
        total, place = f"total{a.number}", f"place{a.number}"
        if lane and shape.by_rows and not out.on_cpu:
            with (
                out.block(f"UNROLL for (int half_width = {shape.width // 2}; half_width > 0; half_width /= 2)"),
                out.block("LANE_LOOP for (int l = 0; l < half_width; l++)"),
            ):
                out.line(a.merge(f"{total}[l]", f"{place}[l]", f"{total}[l + half_width]", f"{place}[l + half_width]"))
        if lane and shape.by_rows:
            lane = "[0]"
        if shape.by_rows and 1 < out.dialect.warp <= shape.group_size:
            with out.when(f"{out.number('parts')} > 1"):
                self._merge_by_warps(a, total + lane, place + lane)
        elif shape.group_size > 1:
            self._merge_parts(a, total + lane, place + lane, lanes=lane == "[l]")
        out.names[a.number] = (place if a.finds_place else total) + lane
        if a.finds_place and self.place_type != "i64":
            out.names[a.number] = f"(i64){place}{lane}"
        for number, node in enumerate(self.kernel.nodes):
            if isinstance(node, Apply) and node.op == EXTREME and node.args == (a.number,):
                out.names[number] = total + lane

    def _columns(self, a: _Accumulator, total: str, place: str, size: int) -> dict[str, str]:
        """For each variable of a partial result, an array that the group shares."""
        columns = {total: f"shared_{type_name(a.dtype)}"} | ({place: "shared_place"} if a.finds_place else {})
        for array, c_type in zip(columns.values(), (type_name(a.dtype), self.place_type)):
            self.shared[array] = f"LOCAL {c_type} {array}[{size}];"
        return columns

    def _merge_by_warps(self, a: _Accumulator, total: str, place: str) -> None:
        """As `_merge_parts`, where a row's parts are neighbours: those of one warp need no memory and no barrier."""
        out, warp, parts = self.out, self.out.dialect.warp, self.out.number("parts")
        columns = self._columns(a, total, place, self.shape.group_size // warp)
        with out.block(f"UNROLL for (int reach = {warp // 2}; reach > 0; reach /= 2)"), out.when(f"reach < {parts}"):
            out.line(f"const {type_name(a.dtype)} other = SHUFFLE({total}, item + reach);")
            if a.finds_place:
                out.line(f"const {self.place_type} other_place = SHUFFLE({place}, item + reach);")
            out.line(a.merge(total, place, "other", "other_place"))
        with out.when(f"{parts} <= {warp}"):
            for value in columns:
                out.line(f"{value} = SHUFFLE({value}, item - part);")
        with out.when(f"{parts} > {warp}"):
            with out.when(f"item % {warp} == 0"):
                for value, array in columns.items():
                    out.line(f"{array}[item / {warp}] = {value};")
            out.line("BARRIER();")
            out.line(f"const int first_warp = (item - part) / {warp};")
            for value, array in columns.items():
                out.line(f"{value} = {array}[first_warp];")
            with out.block(f"for (int w = 1; w < {parts} / {warp}; w++)"):
                others = [f"{array}[first_warp + w]" for array in columns.values()]
                out.line(a.merge(total, place, others[0], others[-1]))
            out.line("BARRIER();")

    def _merge_parts(self, a: _Accumulator, total: str, place: str, lanes: bool) -> None:
        """Fold the parts of each row as a tree, in memory that the group shares, and give every part the result."""
        out, shape = self.out, self.shape
        columns = self._columns(a, total, place, shape.group_size * (shape.width if lanes else 1))
        apart = "" if shape.by_rows else f" << {out.number('slot_bits')}"

        def cell(array: str, item: str) -> str:
            return f"{array}[{f'l * {shape.group_size} + ' if lanes else ''}{item}]"

        def each_lane() -> contextlib.AbstractContextManager[None]:
            return out.each_lane() if lanes else contextlib.nullcontext()

        def publish() -> None:
            for value, array in columns.items():
                out.line(f"{cell(array, 'item')} = {value};")

        with each_lane():
            publish()
        out.line("BARRIER();")
        with out.block(f"for (int reach = {out.number('parts')} / 2; reach > 0; reach /= 2)"):
            with out.when("part < reach"), each_lane():
                others = [cell(array, f"item + (reach{apart})") for array in columns.values()]
                out.line(a.merge(total, place, others[0], others[-1]))
                publish()
            out.line("BARRIER();")
        with each_lane():
            for value, array in columns.items():
                out.line(f"{value} = {cell(array, f'item - (part{apart})')};")
        out.line("BARRIER();")
