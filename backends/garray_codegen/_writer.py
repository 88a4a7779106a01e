"""Write a kernel's values and effects as C, for one work item's lanes.

Names in the source: `v3` is node 3, `x1` points at operand 1's offset, `at0` is the index on axis 0 (of lane 0, on
the lane axis), `l` counts lanes, and `a` holds the launch's numbers and scalars.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

import numpy as np

from garray.backend import (
    Apply,
    Check,
    Constant,
    Effect,
    Gather,
    Index,
    Kernel,
    Load,
    Node,
    Scalar,
    Scatter,
    Search,
    Store,
)
from garray_codegen import _expressions as c
from garray_codegen._analysis import ancestors, operand_of, varying
from garray_codegen._dialect import LOCAL_SUM_BYTES, Dialect
from garray_codegen._library import has_helper, type_name
from garray_codegen._loops import Kind, kinds, loops
from garray_codegen._work_shape import VARIES, WorkShape


class Writer:
    def __init__(
        self, kernel: Kernel, shape: WorkShape, dialect: Dialect, partials: Collection[int], edges: Sequence[int] = ()
    ) -> None:
        """`partials` are the operands that have a place for each split of a row. For `edges`, see `_edges.py`."""
        self.kernel, self.shape, self.dialect, self.partials = kernel, shape, dialect, partials
        self.lines: list[str] = []
        self.numbers: dict[str, None] = {}
        """The launch's numbers that the source has asked for."""
        self.names: dict[int, str] = {}
        """The nodes in scope. Those that differ between lanes end in `[l]`."""
        self.declared: dict[int, str] = {}
        """Arrays that already exist for nodes yet to be computed."""
        axes = [shape.lane_axis] if shape.width > 1 else []
        self.on_cpu = dialect.group_size == 1
        self._edges = edges
        self.laned = varying(kernel, shape.strides, axes, bool(axes) and not shape.by_rows, self._edges)
        self.tiles: dict[int, str] = {}
        """The loads that have been copied into an array for the tile in hand, and where this row's are."""
        calls = {number for number in self.laned if self._takes_lanes(kernel.nodes[number])}
        self._kinds = kinds(kernel, self.laned, calls, self.on_cpu)
        self._reciprocals: dict[int, str] = {}
        self._depth = 0
        self._last_loop = "", 0

    # Text

    def line(self, text: str) -> None:
        self.lines.append("  " * self._depth + text)

    @contextlib.contextmanager
    def block(self, head: str) -> Iterator[None]:
        self.line(f"{head} {{".lstrip())
        self._depth += 1
        yield
        self._depth -= 1
        self.line("}")

    def checkpoint(self) -> None:
        if self.shape.checkpoints:
            self.line("CHECKPOINT;")

    def when(self, condition: str) -> contextlib.AbstractContextManager[None]:
        return self.block(f"if ({condition})") if condition else contextlib.nullcontext()

    @contextlib.contextmanager
    def each_lane(self, hint: str = "LANE_LOOP ", spare: bool = False) -> Iterator[None]:
        """A loop over lanes. A CPU's stops at the end of the axis, unless `spare` asks for the lanes beyond it too."""
        if self.shape.width == 1:
            yield
            return
        head = f"{hint}for (int l = 0; l < {'lanes' if self.on_cpu and not spare else self.shape.width}; l++)"
        if self._last_loop == (head, len(self.lines)):  # lanes are independent, so neighbouring loops can be one
            self.lines.pop()
        else:
            self.line(f"{head} {{")
        self._depth += 1
        yield
        self._depth -= 1
        self.line("}")
        self._last_loop = head, len(self.lines)

    def each_odd_lane(self) -> contextlib.AbstractContextManager[None]:
        """A loop over lanes that does not pay to vectorise."""
        return self.each_lane("" if self.on_cpu else "UNROLL ")

    @contextlib.contextmanager
    def each_piece(self) -> Iterator[None]:
        """If there are edges, a loop in which the lanes are those up to the next."""
        if not self._edges:
            yield
            return
        first = f"at{self.shape.lane_axis}"
        with self.block(f"for (idx piece = {first}, end = {first} + lanes; piece < end;)"):
            self.line(f"const idx {first} = piece;")
            self.line("int lanes = end - piece;")
            for number in self._edges:
                index, bound = self.kernel.nodes[number].args
                self.compute([bound])
                operand = operand_of(self.kernel.nodes[index])
                assert operand is not None
                start = f"(a.offset{operand} + ({self.position(operand, None)}))"
                self.line(f"const b8 v{number} = {start} < {self.names[bound]};")
                self.line(f"const u64 gap{number} = (u64){self.names[bound]} - (u64){start};")
                self.line(f"if (v{number} && gap{number} < (u64)lanes) lanes = gap{number};")
                self.names[number] = f"v{number}"
            self.line("piece += lanes;")
            yield

    def loop(self, kind: Kind) -> contextlib.AbstractContextManager[None]:
        return self.each_lane() if kind == Kind.VECTOR else self.each_odd_lane()

    def kind_for(self, effects: Iterable[Effect]) -> Kind:
        """The kind of loop for these effects, or, with none, for a fold. If no value is vectorised, nor is it."""
        if Kind.SCALAR in self._kinds.values() and Kind.VECTOR not in self._kinds.values():
            return Kind.SCALAR
        return Kind.VECTOR if all(map(self._suits_vectors, filter(self._is_laned, effects))) else Kind.SCALAR

    def number(self, name: str) -> str:
        if name in self.shape.fixed:
            return str(self.shape.fixed[name])
        self.numbers[name] = None
        return f"a.{name}"

    # Places

    def lane_macros(self) -> list[str]:
        """A dead lane, past the end of the axis, repeats the loads of lane 0 and has no effects."""
        shape = self.shape
        if shape.width == 1:
            return []
        first, n = f"at{shape.lane_axis}", self.number(f"n{shape.lane_axis}")
        index = f"{first} + l" if shape.adjacent else f"{first} + l * {self.number('step')}"
        if shape.exact:
            return [f"#define LANE ({index})"]
        surely = f"l < {shape.sure_lanes} || " if shape.sure_lanes else ""
        return [
            f"#define LANE_LIVE ({surely}{index} < {n})",
            f"#define LANE (LANE_LIVE ? {index} : {first})",
            *([f"#define ALL_LIVE ({first} + {shape.width} <= {n})"] if shape.adjacent else []),
        ]

    def position(self, operand: int, lane: str | None = "LANE", shift: int = 0) -> str:
        """An operand's position from its offset. `lane` is the index on the lane axis; None for that of lane 0."""
        walk = self.shape.walk_of[operand]
        terms = []
        for axis, stride in enumerate(self.shape.walks[walk]):
            index = lane if lane and axis == self.shape.lane_axis and self.shape.width > 1 else f"at{axis}"
            if stride:
                terms.append(f"{index} * {self.number(f's{walk}_{axis}')}" if stride == VARIES else index)
        if operand in self.partials:
            terms.append(f"split * {self.number('split_stride')}")
        return " + ".join([*terms, *([str(shift)] if shift else [])]) or "0"

    def moves_across_lanes(self, operand: int) -> bool:
        return self.shape.width > 1 and bool(self.shape.strides[operand][self.shape.lane_axis])

    def live_or_not(self, all_live: Callable[[str], None], some_live: Callable[[], None]) -> None:
        """Write code for when every lane is known to be live, given the lane's index, and code for when it is not."""
        if self.shape.exact:
            all_live("LANE")
        elif not self.shape.adjacent:
            some_live()
        else:
            with self.block("if (ALL_LIVE)"):
                all_live(f"(at{self.shape.lane_axis} + l)")
            self.lines.pop()
            with self.block("} else"):
                some_live()

    # Values

    def compute(self, roots: Iterable[int], then: Kind | None = None) -> None:
        """Bring the roots into scope, with whatever they need that is not in it.

        If only the very next loop reads them, `then` is its kind. It may join the last loop here, and need no arrays.
        """
        roots = set(roots)
        todo = ancestors(self.kernel, roots, self.names)
        nodes = self.kernel.nodes
        for number in todo:
            if number not in self.laned:
                self._define(number)
        if not self.on_cpu:
            self._load([number for number in todo if number in self.laned and isinstance(nodes[number], Load)])

        rest = [number for number in todo if number not in self.names]
        ordered = loops(self.kernel, rest, self._kinds)
        loop_of = {number: loop for loop, (_, members) in enumerate(ordered) for number in members}
        joined = ordered[-1][1] if self.on_cpu and ordered and ordered[-1][0] == then else ()
        stored = roots.difference(joined).union(self.declared)
        stored.update(arg for number in rest for arg in nodes[number].args if loop_of.get(arg) != loop_of[number])
        self._declare(number for number in rest if number in stored)
        for kind, members in ordered:
            if kind == Kind.CALL:
                (self._call_on_lanes if self.on_cpu else self._try_on_lanes)(members[0])
                continue
            with self.loop(kind):
                for number in members:
                    self._define(number)
        for number in rest:
            if number not in roots and number not in stored:
                del self.names[number]

    def _declare(self, numbers: Iterable[int]) -> None:
        for number in numbers:
            if number not in self.declared:
                self.line(f"{type_name(self.kernel.nodes[number].dtype)} v{number}[{self.shape.width}];")
            self.names[number] = self.declared.get(number, f"v{number}") + "[l]"

    def _define(self, number: int) -> None:
        expression = self._expression(number)
        if number in self.declared and number not in self.laned:
            self.names[number] = self.declared[number]
        if number in self.names:
            self.line(f"{self.names[number]} = {expression};")
        else:
            self.names[number] = f"v{number}"
            self.line(f"const {type_name(self.kernel.nodes[number].dtype)} v{number} = {expression};")

    def _expression(self, number: int) -> str:
        node = self.kernel.nodes[number]
        args = [self.names[arg] for arg in node.args]
        match node:
            case Load() if number in self.tiles:
                return self.tiles[number]
            case Load():
                return f"x{node.operand}[{self.position(node.operand, shift=node.shift)}]"
            case Index():
                return f"a.offset{node.operand} + ({self.position(node.operand)})"
            case Scalar():
                return f"a.scalar{node.number}"
            case Constant():
                return c.literal(node.value, node.dtype)
            case Gather():
                element = f"x{node.operand}[{self.position(node.operand)} + {args[0]}]"
                return f"{args[1]} ? {element} : {c.literal(0, node.dtype)}"
            case Search():
                dtype = type_name(self.kernel.operands[node.operand].dtype)
                return f"search_{dtype}({self._search_arguments(node, args[0])})"
        assert isinstance(node, Apply), "a fold is brought into scope by its loop"
        source = self.kernel.nodes[node.args[-1]].dtype
        return c.cast(args[0], source, node.dtype) if node.op == "cast" else c.operation(node.op, source, args)

    def _search_arguments(self, node: Search, value: str) -> str:
        jump, count = (self.names[arg] for arg in node.args[1:])
        run = f"x{node.operand} + ({self.position(node.operand)} + {jump})"
        return f"{run}, {count}, {value}, {int(node.side == 'right')}"

    def _load(self, numbers: Sequence[int]) -> None:
        if not numbers:
            return
        self._declare(numbers)
        loads = [(self.names[n], node) for n in numbers if isinstance(node := self.kernel.nodes[n], Load)]

        def one_by_one(lane: str, chosen: Sequence[tuple[str, Load]]) -> None:
            for name, node in chosen:
                self.line(f"{name} = x{node.operand}[{self.position(node.operand, lane, node.shift)}];")

        def all_live(lane: str) -> None:
            for name, node in loads:
                if node.operand in self.shape.packed:
                    pack, members = self._pack(node.operand, name)
                    place = f"x{node.operand} + {self.position(node.operand, None, node.shift)}"
                    copies = " ".join(f"{lane} = p.{member};" for member, lane in members)
                    self.line(f"{{ const {pack} p = *(GLOBAL const {pack}*)({place}); {copies} }}")
            if single := [(name, node) for name, node in loads if node.operand not in self.shape.packed]:
                with self.each_lane():
                    one_by_one(lane, single)

        def some_live() -> None:
            with self.each_odd_lane():
                one_by_one("LANE", loads)

        self.live_or_not(all_live, some_live)

    def _pack(self, operand: int, name: str) -> tuple[str, list[tuple[str, str]]]:
        """An operand's vector type, and pairs of a vector's member and the matching lane of the array `name`."""
        dtype, width = self.kernel.operands[operand].dtype, self.shape.width
        element = type_name(dtype) if dtype.kind != "b" and dtype != np.float16 else f"u{8 * dtype.itemsize}"
        return f"{element}x{width}", [("xyzw"[lane], name.replace("[l]", f"[{lane}]")) for lane in range(width)]

    def _takes_lanes(self, node: Node) -> bool:
        if self.on_cpu and isinstance(node, Search):  # if every lane searches the same run
            return self.laned.isdisjoint(node.args[1:]) and not self.moves_across_lanes(node.operand)
        if not isinstance(node, Apply):
            return False
        name = f"{node.op}_{'lanes' if self.on_cpu else 'quickly'}"
        return has_helper(name, self.kernel.nodes[node.args[-1]].dtype, self.dialect.helpers)

    def prepare_divisors(self) -> None:
        """Before a loop, work out the reciprocals of the values in scope that it may divide by."""
        for number, kind in self._kinds.items():
            node = self.kernel.nodes[number]
            if self.on_cpu or kind != Kind.CALL or number in self.names or getattr(node, "op", "") != "divide":
                continue
            divisor, name = node.args[1], type_name(node.dtype)
            if divisor not in self.names or divisor in self._reciprocals or divisor in self.declared:
                continue
            laned = divisor in self.laned
            self._reciprocals[divisor] = f"over{divisor}{'[l]' * laned}"
            self.line(f"{name} over{divisor}{f'[{self.shape.width}]' * laned};")
            with self.each_lane() if laned else contextlib.nullcontext():
                self.line(f"{self._reciprocals[divisor]} = reciprocal_{name}({self.names[divisor]});")

    def _try_on_lanes(self, number: int) -> None:
        """On a GPU, write a fast path for every lane, and one branch to a slow path if any was out of its range."""
        node = self.kernel.nodes[number]
        assert isinstance(node, Apply)
        name, args = type_name(node.dtype), ", ".join(self.names[arg] for arg in node.args)
        more = ""
        if node.op == "divide":
            more = f", {self._reciprocals.get(node.args[1]) or f'reciprocal_{name}({self.names[node.args[1]]})'}"
        result = self.names[number]
        self.line(f"bool sure{number} = true;")
        with self.each_lane():
            self.line(f"{result} = {node.op}_quickly_{name}({args}{more});")
            self.line(f"sure{number} &= {node.op}_is_sure_{name}({args}, {result});")
        with self.when(f"!sure{number}"), self.each_lane():
            self.line(f"{result} = {node.op}_mended_{name}({args}, {result});")

    def _call_on_lanes(self, number: int) -> None:
        node = self.kernel.nodes[number]
        if isinstance(node, Search):
            found, values = (self.names[each].removesuffix("[l]") for each in (number, node.args[0]))
            name = type_name(self.kernel.operands[node.operand].dtype)
            self.line(f"search_lanes_{name}({found}, {self._search_arguments(node, values)}, lanes);")
            return
        assert isinstance(node, Apply)
        name, arrays = type_name(self.kernel.nodes[node.args[-1]].dtype), []
        for arg in (number, *node.args):
            if arg in self.laned:
                arrays.append(self.names[arg].removesuffix("[l]"))
                continue
            arrays.append(f"spread{len(self.lines)}")
            self.line(f"{name} {arrays[-1]}[{self.shape.width}];")
            with self.each_lane():
                self.line(f"{arrays[-1]}[l] = {self.names[arg]};")
        self.line(f"{node.op}_lanes_{name}({', '.join(arrays)}, lanes);")

    # Effects

    def perform(self, effects: Sequence[Effect]) -> None:
        """Carry out effects whose arguments are in scope."""
        laned = list(filter(self._is_laned, effects))
        # On a CPU the lanes come first, so that their loop can join the one before.
        if laned and self.on_cpu:
            self._perform_on_lanes(laned)
        for effect in effects:
            if effect not in laned:
                self._effect(effect, "LANE")
        if laned and not self.on_cpu:
            self._perform_on_lanes(laned)

    def _is_laned(self, effect: Effect) -> bool:
        # A scatter counts once for every index, even where nothing about it varies.
        varies = self.moves_across_lanes(effect.operand) or not self.laned.isdisjoint(effect.args)
        return varies or isinstance(effect, Scatter)

    def _suits_vectors(self, effect: Effect) -> bool:
        if self.on_cpu and isinstance(effect, Scatter):  # of whole rows, whose lanes cannot meet
            alone = sum(other.operand == effect.operand for other in self.kernel.effects) == 1
            return alone and self.moves_across_lanes(effect.operand) and self.laned.isdisjoint(effect.args[1:])
        return isinstance(effect, Store)

    def _perform_on_lanes(self, laned: Sequence[Effect]) -> None:
        def all_live(lane: str) -> None:
            single = []
            for effect in laned:
                if isinstance(effect, Store) and effect.operand in self.shape.packed:
                    pack, members = self._pack(effect.operand, self.names[effect.args[0]])
                    copies = " ".join(f"p.{member} = {lane};" for member, lane in members)
                    # Counted in vectors. Given a pointer to an element, NVRTC may store each member on its own.
                    place = f"({self.position(effect.operand, None)}) >> {self.shape.width.bit_length() - 1}"
                    self.line(f"{{ {pack} p; {copies} ((GLOBAL {pack}*)x{effect.operand})[{place}] = p; }}")
                else:
                    single.append(effect)
            if single:
                with self.loop(self.kind_for(single)):
                    for effect in single:
                        self._effect(effect, lane)

        def some_live() -> None:
            with self.each_odd_lane(), self.when("LANE_LIVE"):
                for effect in laned:
                    self._effect(effect, "LANE")

        self.live_or_not(all_live, some_live)

    def _effect(self, effect: Effect, lane: str) -> None:
        args = [self.names[arg] for arg in effect.args]
        pointer, place = f"x{effect.operand}", self.position(effect.operand, lane)
        if isinstance(effect, Store):
            self.line(f"{pointer}[{place}] = {args[0]};")
        elif isinstance(effect, Check):
            self.line(f"if (!{args[0]}) {pointer}[0] = {args[1]};")
        elif effect == self.shape.summed_locally:
            self._add_locally(effect)
        elif self.on_cpu and effect.op == "write" and effect.args[2] in self.laned:
            name = type_name(self.kernel.operands[effect.operand].dtype)
            self.line(f"write_if_{name}({args[2]}, {pointer}, {place} + {args[1]}, {args[0]});")
        else:
            dtype = self.kernel.operands[effect.operand].dtype
            with self.when(args[2]):
                self.line(f"GLOBAL {type_name(dtype)}* target = {pointer} + ({place} + {args[1]});")
                if effect.op == "write":
                    self.line(f"*target = {args[0]};")
                elif not self.shape.atomic:
                    self.line(f"*target = {c.operation(effect.op, dtype, ['target[0]', args[0]])};")
                else:
                    self.combine_atomically(effect.op, dtype, "target", args[0])

    def _add_locally(self, effect: Scatter) -> None:
        value, jump, valid = (self.names[arg] for arg in effect.args)
        dtype = self.kernel.operands[effect.operand].dtype
        with self.when(f"{valid} && (u64){jump} >= {LOCAL_SUM_BYTES // dtype.itemsize}"):
            self.combine_atomically("add", dtype, f"x{effect.operand} + {jump}", value)
        self.lines.pop()
        with self.block(f"}} else if ({valid})"):
            if dtype.itemsize == 4:
                self.line(f"add_locally_u32(sums + (int){jump}, (u32){value});")
                return
            self.line(f"const u32 low = (u32){value}, before = add_locally_u32(sums + 2 * (int){jump}, low);")
            self.line(f"const u32 high = (u32)((u64){value} >> 32) + (before + low < low);")
            self.line(f"if (high) add_locally_u32(sums + 2 * (int){jump} + 1, high);")

    def combine_atomically(self, op: str, dtype: c.DType, pointer: str, value: str) -> None:
        if dtype.kind == "c":  # a sum, whose parts are independent
            real = np.finfo(dtype).dtype
            for place, part in enumerate(("re", "im")):
                self.combine_atomically(op, real, f"(GLOBAL {type_name(real)}*){pointer} + {place}", f"{value}.{part}")
            return
        name = type_name(dtype)
        if dtype.itemsize > self.dialect.atomic_bytes:
            self.line(f"add_in_halves_{name}({pointer}, {value});")
            return
        with self.block(f"if (!add_natively_{name}({pointer}, {value}))" if op == "add" else ""):
            self.line(f"{name} seen = 0;  // a guess: the first swap corrects it")
            combined = c.operation(op, dtype, ["seen", value])
            changes = f" && ({combined}) != seen" if op in ("minimum", "maximum") else ""
            self.line(f"while (!swap_{name}({pointer}, &seen, {combined}){changes}) {{}}")
