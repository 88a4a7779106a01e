"""Hold the gradients of random programs with views and writes to finite differences, on the current device.

python tests/core/gradients/programs.py START STOP [--jobs N]

With `--show`, it prints the programs instead.
"""

import argparse
import random
import sys

import numpy as np
from differences import assert_curvature, assert_gradient, off_kinks
from sweep import run_all

import garray as ga

_SHAPES = [(4,), (6,), (3, 4), (4, 4), (2, 3, 4)]
_UNARY = [
    "np.sin({})", "np.tanh({})", "np.exp(-{} ** 2)", "np.sqrt(1 + {} ** 2)", "-{}", "0.7 * {}", "{}.copy()",
    "np.where({0} > 0.1, np.log(1 + 9 * {0}) * ({0} - 0.1), 0)", "np.exp(1j * {}).imag",
]  # fmt: skip
_BINARY = [
    "{} + {}",
    "{} - {}",
    "{} * {}",
    "{} / (2 + np.cos({}))",
    "np.logaddexp({}, {})",
    "np.maximum({}, 0.9 * {} + 0.013)",
]
_LARGEST = 50
"""A program whose values grow past this would magnify the error of the differences."""


class Writer:
    """Each line is tried in NumPy as it is written, and dropped if NumPy refuses it."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        rng = np.random.default_rng(seed)
        self.inputs = [rng.uniform(-1, 1, self.random.choice(_SHAPES)) for _ in range(self.random.randint(1, 3))]
        self.names = [f"x{k}" for k in range(len(self.inputs))]
        self.constant = rng.uniform(-1, 1, (4, 4))
        self.lines = []
        self.scope = self._run([])

    def _run(self, lines):
        scope = {"np": np, "c": self.constant.copy(), **{f"x{k}": x.copy() for k, x in enumerate(self.inputs)}}
        scope |= {"checkpoint": lambda f: f, "flush": lambda: None}
        with np.errstate(all="ignore"):
            exec("\n".join(lines), scope)
        return scope

    def _shape(self, text):
        return np.shape(eval(text, self.scope))

    def _slice(self, n):
        start = self.random.randrange(n)
        return self.random.choice([":", ":", "::-1", "::2", "1:", ":-1", "1:-1", f"{start}:{start + 2}", str(start)])

    def view(self):
        text = self.random.choice([*self.names, *self.names, "c"])
        for _ in range(self.random.randint(0, 2)):
            if (shape := self._shape(text)) and all(shape):
                slices = ", ".join(map(self._slice, shape[: self.random.randint(1, len(shape))]))
                text += self.random.choice([f"[{slices}, ...]"] * 4 + [".T", "[..., None]", ".swapaxes(0, -1)"])
        return text

    def _indices(self, text):
        n = self._shape(text)[0]
        return [self.random.randrange(-n, n) for _ in range(self.random.randint(1, 4))]

    def _like(self, shape):
        """An expression that broadcasts to a shape."""
        for _ in range(20):
            found = self._shape(text := self.view())
            if len(found) <= len(shape) and all(n in (1, m) for n, m in zip(found[::-1], shape[::-1])):
                return self.random.choice([text, text, f"({self.random.choice(_UNARY).format(text)})"])
        return f"np.resize({text}, {shape})"

    def value(self):
        x, choice = self.view(), self.random.choice
        shape = self._shape(x)
        axis = self.random.randrange(len(shape))
        return choice([
            lambda: x,
            lambda: x,
            lambda: choice(_UNARY).format(x),
            lambda: choice(_BINARY).format(x, self._like(shape)),
            lambda: choice(_BINARY).format(self._like(shape), x),
            lambda: f"{x}.{choice(['sum', 'mean', 'max', 'prod', 'var'])}({axis}, keepdims=True)",
            lambda: f"{x}.{choice(['cumsum', 'cumprod'])}({axis})",
            lambda: f"{x}[{self._indices(x)}].copy()",
            lambda: f"{x} @ {self._like((shape[-1], 4))}",
            lambda: f"np.concatenate([{x}, np.broadcast_to({self._like(shape)}, {shape})], {axis})",
            lambda: f"np.roll({x}, {choice([-1, 1, 2])}, {axis})",
            lambda: f"np.sort({x}, {axis})",
            lambda: f"np.lib.stride_tricks.sliding_window_view({x}, 2, {axis}).prod(-1)",
            lambda: f"{x}.copy().reshape(-1, {choice([1, 2, 3, 4])})",
            lambda: f"np.zeros({shape}, float)",
        ])()  # fmt: skip

    def write(self):
        x, choice = self.view(), self.random.choice
        shape, indices = self._shape(x), self._indices(x)
        value, rows, one = self._like(shape), self._like((len(indices), *shape[1:])), self._like(())
        spread = f"np.broadcast_to(0.9 * {rows} + 0.013, {(len(indices), *shape[1:])})"
        return choice([
            f"{x}[...] = 1 * {value}",
            f"np.copyto({x}, {value})",
            f"{x}[...] = 0.25",
            f"{x}[...] {choice('+-*')}= {value}",
            f"{x}[...] {choice('+-*')}= {value}",
            f"np.sin({value}, out={x})",
            f"np.multiply({x}, {value}, out={x}, where={x} > 0.01)",
            f"{x}[1:-1] += 0.5 * ({x}[:-2] + {x}[2:] - {x}[1:-1] ** 2)",
            f"{x}[{indices}] = 1 * {rows}",
            f"{x}[{indices}] *= 1 * {rows}",
            f"np.{choice(['add', 'add', 'multiply', 'maximum'])}.at({x}, {indices}, {spread})",
            f"{x}[{x} > 0.21] = {one}",
            f"{x}[{x} < 0.21] *= {one}.sum()",
        ])  # fmt: skip

    def statement(self):
        kind = self.random.random()
        if kind < 0.4:
            return f"{self.random.choice([f'y{len(self.lines)}'] * 3 + self.names)} = {self.value()}"
        if kind < 0.8:
            return self.write()
        if kind < 0.85:
            return "flush()"
        head = self.random.choice(["for _ in range(2):", f"if {self.view()}.sum() > 0.05:", "@checkpoint\ndef step():"])
        body = "".join(f"\n    {self.write()}" for _ in range(self.random.randint(1, 3)))
        return head + body + "\nstep()\nstep()" * head.startswith("@")

    def program(self):
        length = self.random.randint(4, 14)
        while len(self.lines) < length:
            try:
                scope = self._run([*self.lines, line := self.statement()])
            except (ValueError, IndexError, TypeError):
                continue
            names = [name for name in scope if name[0] in "xy"]
            if all(
                0 < np.size(x) < 99 and np.ndim(x) and abs(x).max() < _LARGEST for x in map(scope.get, [*names, "c"])
            ):
                self.lines.append(line)
                self.scope, self.names = scope, names
        kept = self.random.sample([*self.names, "c"], min(3, len(self.names)))
        terms = [f"np.sin({name}.ravel() + np.arange({name}.size, dtype=float)).sum()" for name in kept]
        return "\n".join([*self.lines, f"result = {' + '.join(terms)}"])


def check(seed):
    """One program in four has its second derivative checked too, and in another the backward pass is replayed."""
    writer = Writer(seed)
    text = writer.program()
    code = compile(text, f"<program {seed}>", "exec")

    def run(arrays, **scope):
        scope |= {f"x{k}": x for k, x in enumerate(arrays)} | {"c": scope["np"].array(writer.constant)}
        exec(code, scope)
        return scope["result"]

    def ours(arrays):
        return run(arrays, np=ga, checkpoint=ga.checkpoint, flush=ga.flush)

    def numpys(arrays):
        return run(arrays, np=np, checkpoint=lambda f: f, flush=lambda: None)

    inputs = off_kinks(numpys, writer.inputs)
    try:
        assert_gradient(ours, numpys, inputs, 3 if seed % 4 == 1 else 1)
        if seed % 4 == 3:
            assert_curvature(ours, numpys, inputs)
    except Exception as error:
        error.add_note(text)
        raise


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("start", type=int, help="the first seed")
    parser.add_argument("stop", type=int, help="one past the last seed")
    parser.add_argument("--jobs", type=int, default=1, metavar="N", help="share the seeds among N processes")
    parser.add_argument("--show", action="store_true", help="print the programs, and check nothing")
    options = parser.parse_args()
    if options.show:
        print(*(Writer(seed).program() for seed in range(options.start, options.stop)), sep="\n\n")
        sys.exit()
    sys.exit(run_all(check, range(options.start, options.stop), options.jobs))
