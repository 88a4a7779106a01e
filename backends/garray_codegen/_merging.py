"""Write the merging of partial results: those of a work item's lanes, of a group's items, and of a row's groups."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from garray.backend import Fold, Kernel
from garray_codegen import _expressions as c
from garray_codegen._library import has_helper, type_name
from garray_codegen._writer import Writer

_PLACE_BYTES = 8
_VECTOR_BYTES = 32
_FETCHED_AT_ONCE = 8


@dataclass(frozen=True)
class Accumulator:
    """The C variables of a fold in progress. If the fold has a second argument, that gives each value's place."""

    number: int
    fold: Fold
    dtype: c.DType
    place_type: str
    lanes: bool
    """Whether each lane has its own accumulator."""
    helpers: str
    """The dialect's helper functions."""

    @property
    def finds_place(self) -> bool:
        return self.fold.op.startswith("arg")

    @property
    def compensated(self) -> bool:
        return self.fold.op == "sum" and self.dtype.kind in "fc"

    @property
    def variables(self) -> dict[str, str]:
        """The C types, by name, of the total and, for `argmin` and `argmax`, of the place."""
        place = {f"place{self.number}": self.place_type} if self.finds_place else {}
        return {f"total{self.number}": type_name(self.dtype), **place}

    @property
    def identities(self) -> list[str]:
        """The variables' first values. A place stays 0 only if every value is the identity, and then 0 is right."""
        return [c.identity(self.fold.op, self.dtype), "0"][: len(self.variables)]

    def of_lane(self, lane: int | str) -> list[str]:
        return [f"{name}[{lane}]" if self.lanes else name for name in self.variables]

    def merge(self, ours: Sequence[str], theirs: Sequence[str], branch: bool = True) -> str:
        """A statement that folds another partial result into this one."""
        op, (total, place), (other, other_place) = self.fold.op, (ours[0], ours[-1]), (theirs[0], theirs[-1])
        if has_helper(f"fold_{op}", self.dtype, self.helpers):
            return f"{total} = fold_{op}_{type_name(self.dtype)}({total}, {other});"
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


class Merger:
    """Writes the code that merges accumulators across lanes, parts and splits. A row's result ends in lane 0."""

    def __init__(self, out: Writer) -> None:
        self.out, self.shape = out, out.shape
        self.lane = "0" if self.shape.by_rows else "l"
        self.shared: dict[str, str] = {}
        """The declarations of the arrays that a group shares."""

    def _each_row(self) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext() if self.shape.by_rows else self.out.each_lane()

    def lanes(self, accumulators: Sequence[Accumulator]) -> None:
        out, accumulators = self.out, [a for a in accumulators if a.lanes and self.shape.by_rows]
        if not accumulators:
            return
        if not out.on_cpu:
            with out.block(f"UNROLL for (int l = 1; l < {self.shape.width}; l++)"):
                for a in accumulators:
                    out.line(a.merge(a.of_lane(0), a.of_lane("l")))
            return

        def tree(count: int, lane: str) -> None:
            while count := count // 2:
                for k in range(count):
                    for a in accumulators:
                        out.line(a.merge(a.of_lane(lane.format(k)), a.of_lane(lane.format(k + count)), branch=False))

        # First merge the lanes down to as many as one vector holds, and then merge those into lane 0.
        few = _VECTOR_BYTES // max(4, min(8, *(a.dtype.itemsize for a in accumulators)))
        with out.block(f"LANE_LOOP for (int l = 0; l < {few}; l++)"):
            tree(self.shape.width // few, f"l + {few} * {{}}")
        tree(few, "{}")

    def parts(self, accumulators: Sequence[Accumulator], to_all: bool) -> None:
        """Merge the work items that share a row. Part 0 gets the result, or with `to_all`, every part does."""
        shape = self.shape
        if shape.group_size == 1 or shape.parts == 1 or not accumulators:
            return
        if shape.by_rows and 1 < self.out.dialect.warp <= shape.group_size:
            self._within_warps(accumulators, to_all)
            self._between_warps(accumulators)
            return
        for a in accumulators:
            self._as_a_tree(a, to_all)

    def _within_warps(self, accumulators: Sequence[Accumulator], to_all: bool) -> None:
        """A row's parts are neighbours, and those of one warp need no memory and no barrier."""
        out, warp, parts = self.out, self.out.dialect.warp, self.out.number("parts")
        with out.block(f"UNROLL for (int reach = {warp // 2}; reach > 0; reach /= 2)"), out.when(f"reach < {parts}"):
            for a in accumulators:
                for (name, c_type), value in zip(a.variables.items(), a.of_lane(0)):
                    out.line(f"const {c_type} other_{name} = SHUFFLE({value}, item + reach);")
                out.line(a.merge(a.of_lane(0), [f"other_{name}" for name in a.variables]))
        if to_all and self.shape.parts <= warp:
            with out.when("" if self.shape.parts else f"{parts} <= {warp}"):
                for value in (value for a in accumulators for value in a.of_lane(0)):
                    out.line(f"{value} = SHUFFLE({value}, item - part);")

    def _between_warps(self, accumulators: Sequence[Accumulator]) -> None:
        """Each variable has an array of its own, so one barrier does for all."""
        out, warp, parts = self.out, self.out.dialect.warp, self.out.number("parts")
        if 0 < self.shape.parts <= warp:
            return
        with out.block("" if self.shape.parts else f"if ({parts} > {warp})"):
            with out.when(f"item % {warp} == 0"):
                for a in accumulators:
                    for (name, c_type), value in zip(a.variables.items(), a.of_lane(0)):
                        self.shared[name] = f"LOCAL {c_type} {name}_of_warp[{self.shape.group_size // warp}];"
                        out.line(f"{name}_of_warp[item / {warp}] = {value};")
            out.line("BARRIER();")
            out.line(f"const int first_warp = (item - part) / {warp};")
            for a in accumulators:
                for name, value in zip(a.variables, a.of_lane(0)):
                    out.line(f"{value} = {name}_of_warp[first_warp];")
            hint = "UNROLL " if self.shape.parts else "NO_UNROLL "
            with out.block(f"{hint}for (int w = 1; w < {parts} / {warp}; w++)"):
                for a in accumulators:
                    out.line(a.merge(a.of_lane(0), [f"{name}_of_warp[first_warp + w]" for name in a.variables]))

    def _as_a_tree(self, a: Accumulator, to_all: bool) -> None:
        """Merge the parts pairwise in local memory, which the next fold uses again."""
        out, shape, ours = self.out, self.shape, a.of_lane(self.lane)
        lanes = a.lanes and not shape.by_rows
        arrays = [f"shared_{type_name(a.dtype)}", "shared_place"][: len(ours)]
        for array, c_type in zip(arrays, a.variables.values()):
            self.shared[array] = f"LOCAL {c_type} {array}[{shape.group_size * (shape.width if lanes else 1)}];"
        apart = "" if shape.by_rows else f" << {out.number('slot_bits')}"

        def cells(item: str) -> list[str]:
            return [f"{array}[{f'l * {shape.group_size} + ' if lanes else ''}{item}]" for array in arrays]

        with self._each_row():
            _assign(out, cells("item"), ours)
        out.line("BARRIER();")
        with out.block(f"for (int reach = {out.number('parts')} / 2; reach > 0; reach /= 2)"):
            with out.when("part < reach"), self._each_row():
                out.line(a.merge(ours, cells(f"item + (reach{apart})")))
                _assign(out, cells("item"), ours)
            out.line("BARRIER();")
        if to_all:
            with self._each_row():
                _assign(out, ours, cells(f"item - (part{apart})"))
            out.line("BARRIER();")

    @contextlib.contextmanager
    def splits(self, accumulators: Sequence[Accumulator], scratch: str) -> Iterator[None]:
        """Each group leaves its results in scratch. Whichever is last merges them all, in order, and does the rest."""
        out, shape, splits = self.out, self.shape, self.out.number("splits")
        items, parts = out.number("items"), out.number("parts")
        before = 0
        for a in accumulators:
            for (name, c_type), size in zip(a.variables.items(), (a.dtype.itemsize, _PLACE_BYTES)):
                start = f"{scratch} + (i64){out.number('partials')} * {before}"
                out.line(f"GLOBAL volatile {c_type}* {name}_of_split = (GLOBAL volatile {c_type}*)({start});")
                before += size

        def cells(a: Accumulator, split: str) -> list[str]:
            row = f"({split} * {shape.width} + l)" if shape.width > 1 else split
            cell = f"t * {splits} + {split}" if shape.by_rows else f"{row} * {items} + t"
            return [f"{name}_of_split[{cell}]" for name in a.variables]

        with out.when("active && part == 0"), self._each_row():
            for a in accumulators:
                _assign(out, cells(a, "split"), a.of_lane(self.lane))
        with out.when(f"arrives_last_u32(tile, {splits})"):
            with self._each_row():
                for a in accumulators:
                    _assign(out, a.of_lane(self.lane), a.identities)
            values = sum(len(a.variables) for a in accumulators) * (1 if shape.by_rows else shape.width)
            batch = max(1, _FETCHED_AT_ONCE // values)
            with (
                out.block(f"NO_UNROLL for (idx next = part; next < {splits}; next += {batch} * {parts})"),
                out.block(f"UNROLL for (int k = 0; k < {batch}; k++)"),
                self._each_row(),
            ):
                out.line(f"const idx other = next + k * {parts};")
                for a in accumulators:
                    for (name, c_type), cell, identity in zip(a.variables.items(), cells(a, "other"), a.identities):
                        out.line(f"const {c_type} other_{name} = other < {splits} ? {cell} : {identity};")
                    out.line(a.merge(a.of_lane(self.lane), [f"other_{name}" for name in a.variables]))
            self.parts(accumulators, to_all=False)
            yield


def partial_bytes(kernel: Kernel) -> int:
    """The scratch that `Merger.splits` needs for each split of each row."""
    folds = [node for node in kernel.nodes if isinstance(node, Fold)]
    return sum(kernel.nodes[fold.args[0]].dtype.itemsize + _PLACE_BYTES * fold.op.startswith("arg") for fold in folds)


def _assign(out: Writer, targets: Sequence[str], values: Sequence[str]) -> None:
    for target, value in zip(targets, values):
        out.line(f"{target} = {value};")
