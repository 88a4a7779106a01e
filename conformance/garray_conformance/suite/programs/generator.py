"""Random programs, as lines of Python that run under NumPy and under garray alike."""

from __future__ import annotations

import math
import random
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from garray_conformance.suite.programs.exact import VARIABLE, Inexact, Oracle

Shape = tuple[int, ...]
Lines = Iterator[str]

_SIZES = (1, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 9, 12, 33)
_LARGE_SIZES = (64, 129, 300, 1025)
_OPERATORS = ("+", "+", "-", "*", "*")
_MOVES = {
    "create": 1, "view": 3, "alias": 0.7, "reshape": 1.5, "map": 6, "outer": 1.5, "cast": 1, "join": 0.5, "fold": 3,
    "row": 1.5, "routine": 1, "gather": 1.5, "scatter": 1.5, "write": 5, "drop": 1, "read": 1, "flush": 0.3, "again": 1,
    "siblings": 1.5, "stencil": 1, "mask": 2, "sieve": 1, "eliminate": 0.7, "grow": 1, "border": 1,
}  # fmt: skip
_REFUSALS = (Inexact, TypeError, ValueError, IndexError, OverflowError, NameError, KeyError)


def generate(seed: int, dtypes: Sequence[str]) -> list[str]:
    """The program for a seed, over some of these dtypes. It calls `data`, `read` and `flush`, and NumPy as `xp`."""
    rng = random.Random(seed)
    lines = _Generator(rng, dtypes).program()
    least = rng.randint(3, 6)
    growths = rng.sample((1, 2, 3, 5, 14, 30), 3) if rng.random() < 0.25 else ()
    return [*lines, *(line for growth in growths for line in _grown(lines, least, growth))]


def _grown(lines: Sequence[str], least: int, growth: int) -> Lines:
    """The program again with larger sizes, up to a line that NumPy then refuses, so that its plans meet new ones."""
    oracle = Oracle()
    for line in lines:
        grown = re.sub(r"(?<![\w.])\d+", lambda n: str(int(n[0]) + growth * (int(n[0]) >= least)), line)
        try:
            oracle.step(grown)
        except _REFUSALS:
            return
        yield grown


class _Generator:
    """Each move proposes lines. NumPy runs them as they come, and a line that it refuses ends the move."""

    def __init__(self, rng: random.Random, dtypes: Sequence[str]) -> None:
        self.rng, self.oracle = rng, Oracle(["t = 0"])
        self.lines = ["t = 0"]
        self.dtypes = rng.sample(dtypes, min(len(dtypes), rng.choice((1, 1, 2, 3))))
        self.sizes = rng.choices(_SIZES, k=rng.choice((1, 2, 3)))
        self.count = 0
        self.loose: set[str] = set()
        """Variables whose order of axes in memory may differ from NumPy's, and with it whether a reshape copies."""
        # Leaving some moves out of each program makes long runs of the others likely.
        self.moves = {getattr(self, move): weight * rng.choice((0, 1, 1, 3)) + 0.01 for move, weight in _MOVES.items()}

    def program(self) -> list[str]:
        for _ in range(self.rng.randint(1, 3)):
            self.play(self.create())
        for _ in range(self.rng.randint(3, 16)):
            move = self.rng.choices(list(self.moves), list(self.moves.values()))[0]
            self.play(move() if self.names() else self.create())
        names = self.names()
        self.rng.shuffle(names)
        # A result that nothing has used is read, or its work would never run.
        mentions = Counter(VARIABLE.findall("\n".join(self.lines)))
        kept = [name for name in names if mentions[name] == 1 or self.chance(0.6)] or names
        self.play(f"del {name}" for name in names if name not in kept)
        self.play(["flush()"] * self.chance(0.4))
        for name in kept:
            self.play([f"read({name})"])
        return self.lines

    def play(self, move: Iterable[str]) -> None:
        for line in move:
            try:
                self.oracle.step(line)
            except _REFUSALS:
                self.oracle = Oracle(self.lines)
                return
            self.lines.append(line)
            if not self.loose.isdisjoint(names := VARIABLE.findall(line)) and line.startswith(f"{names[0]} = "):
                self.loose.add(names[0])

    # Choosing

    def names(self) -> list[str]:
        return [name for name in self.oracle.arrays if name != "t"]

    def pick(self) -> tuple[str, Any]:
        names = self.names()
        name = names[-1] if self.chance(0.55) else self.rng.choice(names)
        if self.oracle.arrays[name].size < 2:  # or folds would soon leave nothing but scalars
            name = self.rng.choice(names)
        return name, self.oracle.arrays[name]

    def chance(self, p: float) -> bool:
        return self.rng.random() < p

    def number(self) -> str:
        return self.rng.choice(("1", "2", "3", "-1", "t", "(t + 2)") * 3 + ("xp.add(t, 1)",))

    def span(self, n: int, length: int) -> str:
        """A slice of `length` elements out of `n`."""
        if n >= length + 2 and self.chance(0.3):
            return f"t:t + {length}"
        if n == length:
            return "::-1" if self.chance(0.15) else ":"
        step = self.rng.choice([s for s in (1, 1, 1, 2, 3, -1, -2) if abs(s) * (length - 1) < n])
        reach = abs(step) * max(0, length - 1)
        low = self.rng.choice((0, n - reach - 1, self.rng.randrange(n - reach)))
        if step > 0 or not length:
            return f"{low}:{low + reach + bool(length)}" + (f":{step}" if step > 1 else "")
        return f"{low + reach}:{low - 1 if low else ''}:{step}"

    def place(self, n: int) -> str:
        return "t" if n > 2 and self.chance(0.3) else str(self.rng.randrange(-n, n) if n else 0)

    def part(self, name: str, x: Any) -> str:
        """A random view of a variable."""
        items = []
        for n in x.shape:
            if self.chance(0.08):
                items.append("None")
            shorter = self.rng.choice((max(n - 1, 0), max(n - 2, 0), self.rng.randint(min(n, 1), n)))
            items.append(self.place(n) if self.chance(0.15) else self.span(n, self.rng.choice((n, shorter))))
        return f"{name}[{', '.join(items) or '...'}]"

    def fitted(self, shape: Shape, name: str | None = None) -> str:
        """A view of some variable that broadcasts to `shape`."""
        name = name or self.rng.choice(self.names())
        sizes = self.oracle.arrays[name].shape
        if len(sizes) <= len(shape) and all(n in (1, m) for n, m in zip(sizes[::-1], shape[::-1])) and self.chance(0.7):
            return name
        if len(sizes) > 1 and self.chance(0.3):
            name, sizes = f"{name}.T", sizes[::-1]
        items, left = [], list(sizes)
        for wanted in reversed(shape):
            items.append(self.span(left.pop(), wanted) if left and left[-1] >= wanted and self.chance(0.9) else "None")
        return f"{name}[{', '.join([*map(self.place, left), *items[::-1]]) or '...'}]"

    def operand(self, shape: Shape, name: str | None = None) -> str:
        return self.number() if self.chance(0.25) else self.fitted(shape, name)

    def axes(self, x: Any, several: bool = True) -> Any:
        if not x.ndim or self.chance(0.15):
            return None
        if several and self.chance(0.2):
            return tuple(self.rng.sample(range(x.ndim), self.rng.randint(1, x.ndim)))
        return self.rng.choice((-1, self.rng.randrange(x.ndim)))

    def define(self, expression: str, source: str | None = None, loose: bool = False) -> Lines:
        """Name a new result. Its source is often dropped, as a temporary is."""
        name = f"v{self.count}"
        self.count += 1
        if loose:
            self.loose.add(name)
        yield f"{name} = {expression}"
        if source and self.chance(0.6):
            yield f"del {source}"

    def indices(self, x: Any) -> Iterator[str]:
        """Define index arrays, which may repeat and be negative, and leave the key that holds them in `self.key`."""
        shape = self.rng.choice([(self.rng.choice(self.sizes),), (self.rng.randint(1, 6),), (2, 3), ()])
        chosen = self.rng.sample(range(x.ndim), min(x.ndim, self.rng.choice((1, 1, 2))))
        items = []
        for axis, n in enumerate(x.shape):
            if axis not in chosen:
                items.append(self.place(n) if self.chance(0.15) else self.span(n, self.rng.randint(min(n, 1), n)))
            elif self.chance(0.3):
                items.append(str([self.rng.randrange(-n, max(n, 1)) for _ in range(shape[-1] if shape else 1)]))
            else:
                known = [name for name in self.names() if self.oracle.arrays[name].dtype.kind in "iu"]
                source = f"xp.asarray(data({shape}, 'int64', {self.rng.randrange(99)}))"
                if known and self.chance(0.5):
                    source = self.fitted(shape, self.rng.choice(known))
                index = f"{source} % {max(n, 1)}{self.rng.choice(('', '', f' - {n}'))}"
                # NumPy's last write to a repeated index is the last in memory, so keep to C order.
                yield from self.define(f"({index}).copy()" if shape[1:] else index, loose=True)
                items.append(self.names()[-1])
        self.key = ", ".join(items) or "..."

    # Moves

    def create(self) -> Lines:
        shape = self.rng.choices(self.sizes, k=self.rng.choice((0, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2, 3, 3, 3, 4)))
        if shape and len(shape) < 3 and self.chance(0.06):
            shape[self.rng.randrange(len(shape))] = self.rng.choice((0, *_LARGE_SIZES))
        dtype = self.rng.choice(self.dtypes)
        if self.chance(0.15):
            yield from self.define(f"xp.full({tuple(shape)}, {self.rng.randint(0, 3)}, {dtype!r})")
        elif self.chance(0.15):
            yield from self.define(f"xp.astype(xp.arange({math.prod(shape)}) % 5, {dtype!r}).reshape({tuple(shape)})")
        elif self.chance(0.2) and all(shape):  # the host knows it, if it is small
            yield from self.define(f"xp.array(data({tuple(shape)}, {dtype!r}, 7).tolist(), {dtype!r})")
        else:
            order = ".T" if self.chance(0.2) else ""
            yield from self.define(f"xp.asarray(data({tuple(shape)}, {dtype!r}, {self.rng.randrange(99)}){order})")

    def view(self) -> Lines:
        name, x = self.pick()
        if x.ndim and self.chance(0.3):
            yield from self.define(f"xp.transpose({name}, {self.rng.sample(range(x.ndim), x.ndim)})", name)
        else:
            yield from self.define(self.part(name, x), name)

    def alias(self) -> Lines:
        """The views that indexing cannot make."""
        name, x = self.pick()
        if not x.ndim:
            return
        forms = [f"xp.broadcast_to({name}, {(self.rng.choice(self.sizes), *x.shape)})"]
        forms += [f"xp.diagonal({name})"] * (x.ndim > 1)
        forms += [f"{name}.real", f"{name}.imag"] * 2 * (x.dtype.kind == "c")
        if x.dtype.kind in "iu" and name not in self.loose:
            forms += [f"{name}.view({dtype!r})" for dtype in ("int8", "uint8")]
        yield from self.define(form := self.rng.choice(forms), name, loose="broadcast_to" in form)

    def join(self) -> Lines:
        name, x = self.pick()
        other = self.fitted(x.shape)
        yield from self.define(f"xp.concatenate([{name}, {name} + {other}], axis={self.axes(x, False)})", name, True)

    def grow(self) -> Lines:
        """An array that is replaced by a longer one, which may take its memory."""
        name, x = self.pick()
        if x.ndim:
            self.loose.add(name)
            for _ in range(self.rng.randint(1, 4)):
                yield f"{name} = xp.concatenate([{name}, {name}[-1:] + {self.number()}])"
                yield from ["flush()"] * self.chance(0.5)

    def reshape(self) -> Lines:
        name, x = self.pick()
        shape, left = [], x.size
        for _ in range(self.rng.randint(0, 2)):
            shape.append(self.rng.choice([n for n in range(1, 40) if left % n == 0]))
            left //= shape[-1]
        copied = ".copy()" if name in self.loose or not x.ndim else ""
        yield from self.define(f"{name}{copied}.reshape({(*shape, left)})", name)

    def map(self) -> Lines:
        name, x = self.pick()
        other, third = self.operand(x.shape), self.fitted(x.shape)
        forms = [f"{name} {op} {other}" for op in _OPERATORS] + [f"{other} - {name}", f"-{name}", f"{name}.copy()"]
        if x.dtype.kind != "c":
            forms += [f"xp.maximum({name}, {other})", f"{name} < {other}", f"{name} % 5", f"{name} // 2"]
            forms += [f"abs({name})", *[f"xp.where({name} > 0, {third}, {other})"] * bool(x.ndim)]
        if x.dtype.kind in "biu":
            forms += [f"{name} ^ {other}"]
        yield from self.define(self.rng.choice(forms), name)

    def outer(self) -> Lines:
        name, x = self.pick()
        axis = self.rng.randint(0, x.ndim)
        shape = (*x.shape[:axis], self.rng.choice(self.sizes), *x.shape[axis:])
        widened = f"{name}[{':, ' * axis}None]"
        yield from self.define(f"{widened} {self.rng.choice(_OPERATORS)} {self.fitted(shape)}", name)

    def cast(self) -> Lines:
        name, x = self.pick()
        dtype = self.rng.choice(self.dtypes)
        if x.dtype.kind != "c" or np.dtype(dtype).kind == "c":
            yield from self.define(f"xp.astype({name}, {dtype!r})", name)

    def fold(self) -> Lines:
        name, x = self.pick()
        op = self.rng.choice(("sum", "sum", "sum", "prod", "max", "min", "any", "argmax", "argmin"))
        options = f"axis={self.axes(x, not op.startswith('arg'))}" + (", keepdims=True" if self.chance(0.4) else "")
        yield from self.define(f"xp.{op}({name}, {options})", name, loose=op.startswith("arg"))

    def row(self) -> Lines:
        """A fold whose result is used along the row, as in softmax."""
        name, x = self.pick()
        folded = f"xp.{self.rng.choice(('sum', 'max', 'min'))}({name}, axis={self.axes(x)}, keepdims=True)"
        if self.chance(0.25):
            yield f"{name} -= {folded}"
        else:
            yield from self.define(f"{self.fitted(x.shape, name)} {self.rng.choice('+-')} {folded}", name)

    def siblings(self) -> Lines:
        """Folds over the same axes with readers of their own, as in `x.mean()` and `x.std()`."""
        name, x = self.pick()
        axes, folded = self.axes(x), name
        for _ in range(self.rng.randint(2, 3)):
            source = self.rng.choice((name, f"{name} * 2", f"{name} - {folded}", f"{name} - xp.flip({folded})"))
            folded = f"xp.{self.rng.choice(('sum', 'max', 'min'))}({source}, axis={axes}, keepdims=True)"
            yield from self.define(f"{folded} + 1")
            folded = self.rng.choice((folded, self.names()[-1]))
            if self.chance(0.3):
                yield self.rng.choice((f"{name} += 1", f"{name} -= {folded}"))

    def routine(self) -> Lines:
        name, x = self.pick()
        if x.ndim:
            axis = self.rng.randrange(x.ndim)
            right = self.fitted((x.shape[-1], self.rng.choice(self.sizes))[: self.rng.choice((1, 2, 2))])
            forms = [f"xp.cumsum({name}, axis={axis})", f"xp.sort({name}, axis={axis})"]
            forms += [f"xp.argsort({name}, axis={axis}, stable=True)", *[f"xp.matmul({name}, {right})"] * 2]
            yield from self.define(self.rng.choice(forms), name, loose=True)

    def gather(self) -> Lines:
        name, x = self.pick()
        if x.dtype.kind != "c" and x.ndim and self.chance(0.15):
            yield from self.define(f"{name}[{name} > {self.number()}]", name, loose=True)
        else:
            yield from self.indices(x)
            yield from self.define(f"{name}[{self.key}]", name, loose=True)

    def mask(self) -> Lines:
        """One mask that selects several times, on either side of an assignment, and may change in between."""
        name, x = self.pick()
        if not isinstance(x, np.ndarray) or not x.ndim or x.dtype.kind == "c":
            return
        source = f"{name}[:, 0]" if x.ndim == 2 and self.chance(0.2) else name
        yield from self.define(f"{source} {self.rng.choice('<>')} {self.number()}")
        mask = self.names()[-1]
        for _ in range(self.rng.randint(1, 4)):
            alike = [n for n in self.names() if self.oracle.arrays[n].shape == x.shape]
            one, other = (f"{self.rng.choice(alike)}[{mask}]" for _ in range(2))
            value = self.rng.choice((one, f"{one} - {other}", f"{one} * {self.number()}", f"-{one}"))
            yield from self.rng.choice((
                [f"{name}[{mask}] {self.rng.choice(('=', '=', '+='))} {value}"],
                [f"{name}[{mask}] += {self.number()}"],
                [f"{self.rng.choice((mask, name))}[0] = 1"],
                self.define(value, loose=True),
                self.define(f"({value})[{other} > 0]", loose=True),
                self.define(f"xp.{self.rng.choice(('sum', 'any', 'count_nonzero'))}({value})"),
            ))  # fmt: skip

    def sieve(self) -> Lines:
        """Arrays of one length are filtered again and again, by masks that are made from what is left."""
        name, x = self.pick()
        if not x.ndim or x.dtype.kind == "c":
            return
        yield from self.define(f"{name}[{', '.join([':', *map(self.place, x.shape[1:])])}] * 1")
        key = self.names()[-1]
        yield from self.define(f"{name} * 1", loose=True)
        values = self.names()[-1]
        for _ in range(self.rng.randint(2, 4)):
            yield from self.define(f"{key} {self.rng.choice(('!=', '!=', '<', '>'))} {self.number()}")
            mask = self.names()[-1]
            yield from self.rng.choice((
                [],
                [f"{key} += 1"],
                [*self.define(f"{key}[{mask}]"), f"xp.logical_not({mask}, out={mask})"],
                [f"read({values}[{mask}])"],
                self.define(f"xp.sum({values}[{mask}])"),
            ))  # fmt: skip
            yield from (f"{one} = {one}[{mask}]" for one in (key, values))

    def eliminate(self) -> Lines:
        """Most of a matrix, updated by the product of one of its columns and one of its rows."""
        name, x = self.pick()
        if x.ndim == 2:
            rows, columns = (self.span(n, n - self.rng.randint(0, 1) * (n > 1)) for n in x.shape)
            column, row = f"{name}[{rows}, {self.place(x.shape[1])}, None]", f"{name}[{self.place(len(x))}, {columns}]"
            yield from [f"{name}[{rows}, {columns}] -= {column} * {row}"] * self.rng.randint(1, 2)

    def scatter(self) -> Lines:
        name, x = self.pick()
        if not isinstance(x, np.ndarray) or not x.ndim:
            return
        if x.dtype.kind != "c" and self.chance(0.15):
            yield f"{name}[{name} > {self.number()}] = {self.rng.randint(0, 3)}"
            return
        yield from self.indices(x)
        shape = self.shape_of(f"{name}[{self.key}]")
        value = self.value_for(x, shape)
        # NumPy's own ufunc.at misreads values that broadcast against an index of several axes.
        spread = f"xp.astype(xp.full({shape}, 1, {str(x.dtype)!r}) * {value}, {str(x.dtype)!r})"
        forms = [f"{name}[{self.key}] {op} {value}" for op in ("=", "=", "+=")]
        key = f"xp.s_[{self.key}]"
        forms += [f"xp.{op}.at({name}, {key}, {spread})" for op in ("add", "maximum") if x.dtype != np.float16]
        yield self.rng.choice(forms)

    def write(self) -> Lines:
        name, x = self.pick()
        if not isinstance(x, np.ndarray):
            return
        target = self.part(name, x) if self.chance(0.6) else name
        shape = self.shape_of(target)
        value = self.value_for(x, shape, name if self.chance(0.4) else None)
        if self.chance(0.3):
            value = f"{self.fitted(shape, name)} {self.rng.choice(_OPERATORS)} {value}"
        if self.chance(0.35):
            yield f"{target if target != name else f'{name}[...]'} = {value}"
        elif self.chance(0.25):
            op = self.rng.choice(("add", "subtract", "multiply"))
            yield f"xp.{op}({self.fitted(shape)}, {value}, out={target})"
        else:
            yield f"{target} {self.rng.choice(_OPERATORS)}= {value}"

    def stencil(self) -> Lines:
        """Most of an array, updated from its neighbours."""
        name, x = self.pick()
        if not isinstance(x, np.ndarray) or not x.ndim:
            return
        lengths = [n - self.rng.randint(0, 2) * (n > 3) for n in x.shape]
        target, one, other = (f"{name}[{', '.join(map(self.span, x.shape, lengths))}]" for _ in range(3))
        value = self.rng.choice((one, f"{one} - {other}", f"{one} + {self.value_for(x, tuple(lengths))}"))
        yield from [f"{target} {self.rng.choice(('=', '+=', '-='))} {value}"] * self.rng.randint(1, 3)

    def border(self) -> Lines:
        """Slabs of an array, set from others along the same axis."""
        name, x = self.pick()
        for _ in range(self.rng.randint(1, 4) if isinstance(x, np.ndarray) and x.ndim else 0):
            axis, thickness = self.rng.randrange(x.ndim), self.rng.choice((1, 1, 2))
            lengths = [min(n, thickness) if other == axis else n for other, n in enumerate(x.shape)]
            target, one, other = (f"{name}[{', '.join(map(self.span, x.shape, lengths))}]" for _ in range(3))
            folded = f"xp.max({other}, axis={self.rng.randrange(x.ndim)}, keepdims=True)"
            value = self.rng.choice((one, one, f"{one} * {self.number()}", f"{one} - {other}", f"{one} + {folded}"))
            yield f"{target} {self.rng.choice(('=', '=', '+=', '-='))} {value}"

    def value_for(self, x: Any, shape: Shape, name: str | None = None) -> str:
        """Something that can be written into `x` with a cast that is defined."""
        fitting = [n for n in self.names() if np.can_cast(self.oracle.arrays[n].dtype, x.dtype, "same_kind")]
        return self.operand(shape, name or self.rng.choice((fitting[-1], self.rng.choice(fitting))))

    def shape_of(self, expression: str) -> Shape:
        try:
            return np.shape(eval(expression, {}, self.oracle.arrays))
        except _REFUSALS:
            return ()  # the line that holds it will be refused

    def drop(self) -> Lines:
        yield f"del {self.rng.choice(self.names())}"

    def read(self) -> Lines:
        name, x = self.pick()
        yield f"read({self.part(name, x) if self.chance(0.3) else name})"

    def flush(self) -> Lines:
        yield "flush()"

    def again(self) -> Lines:
        """The last lines twice more, with other offsets and aliasing, so that a cached plan meets other operands."""
        block = self.lines[-self.rng.randint(1, 5) :]
        made = {line.partition(" ")[0] for line in block}
        block = [line for line in block if not line.startswith("del ") or line[4:] in made]
        for _ in range(2):
            yield "flush()"
            yield f"t = {self.rng.randrange(3)}"
            if self.names() and self.chance(0.6):
                name, x = self.pick()
                alike = [n for n in self.names() if _looks(self.oracle.arrays[n]) == _looks(x)]
                other = self.rng.choice(alike)
                self.loose.update(alike if self.loose.intersection(alike) else ())
                yield f"{name} = {other}" + (".copy()" if other == name else "")
            yield from (line for line in block if not (self.loose and (".reshape" in line or ".view" in line)))


def _looks(x: Any) -> tuple[Any, ...]:
    return type(x), x.shape, x.dtype
