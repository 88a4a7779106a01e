"""Writes a whole NumPy script from a seed: loops over arrays that meet foreign code, exceptions and generators.

Every element stays a small whole number, so any order of arithmetic gives NumPy's bits. In a template, `$M` is a square
matrix and `$m` a place that holds one, `$r` such a place that may be bound again, `$V` and `$v` a vector and its place,
`$K` a mask, `$I` a vector of indices, `$S` a scalar and `$d` a digit. `$x` and `$y` are places of matrices that stay
the same throughout the template.
"""

from __future__ import annotations

import random
import re
import textwrap

WORK = "  # work"
"""Ends each line that has arithmetic on whole arrays, which the engine ought to do."""

_STATE = "a, b, c, u, v, s"
_PRELUDE = """\
import contextlib, copy, functools, hashlib, io, operator, pickle, queue, threading, traceback, zlib
import numpy as np
from numpy.lib.stride_tricks import as_strided, sliding_window_view
N = {side}
def make(seed, dtype, *shape):
    return np.random.default_rng(seed).integers(0, 17, shape).astype(dtype)
def crc(x):
    return zlib.crc32(x.tobytes())
def show(*values):
    for x in values:
        if type(x) is np.ndarray:
            steps = [step for step, n in zip(x.strides, x.shape) if n > 1]
            print(crc(x), x.dtype, x.shape, steps, x.flags.owndata, x.flags.writeable)
        else:
            print(type(x).__name__, repr(x))
def report(error):
    frames = [(f.f_code.co_name, n) for f, n in traceback.walk_tb(error.__traceback__) if f.f_globals is globals()]
    print(type(error).__name__, error, frames)
class Box:
    def __init__(self, m):
        self.m = m
    @property
    def total(self):
        return sum(self.m.tobytes()[::61]) % 17
    @total.setter
    def total(self, value):
        self.m.flat[::5] = value
    def __getitem__(self, i):
        return self.m.flat[i]
    def __setitem__(self, i, value):
        self.m.flat[i] = value
    def __add__(self, other):
        self.m.flat[3] = 4
        return self.m + other
    def __rsub__(self, other):
        return crc(self.m) % 17
    def __bool__(self):
        return crc(self.m) % 2 == 0
    def __index__(self):
        return crc(self.m) % 17
    def __contains__(self, value):
        return crc(self.m) % 3 == value
    def __format__(self, spec):
        return str(crc(self.m))
    def __iter__(self):
        return iter(self.m.flat[:2].tolist())
    def __call__(self, x):
        return (self.m + x) % 17
    def __enter__(self):
        print(crc(self.m))
        return self.m
    def __exit__(self, kind, error, trace):
        print(crc(self.m), kind)
        self.m.flat[1] = 2
        return kind is IndexError
class Wrapped:
    def __init__(self, m):
        self.m = m
    def __array__(self, dtype=None, copy=None):
        return self.m.copy()
class Sub(np.ndarray):
    pass
def mix(p, q, k=1):
    return (p * k + q) % 17
def bump(p):
    p += 1
    p %= 17
def rows(p):
    for row in p[:3]:
        yield row.sum() % 17
        row[::2] = 3
a, b, c = (make({seed} + n, dtype, N, N) for n, dtype in enumerate({dtypes}[:3]))
u, v, s, i = make(1, {dtypes}[3], N), make(2, {dtypes}[4], N), 3, 0
items, table = [make(3, {dtypes}[5], N, N), np.asfortranarray(b)], dict(k=a.T, w=u[::-1])
box, order, log = Box(make(4, {dtypes}[6], N, N)), np.random.default_rng(5).permutation(N), []
fixed = make(6, {dtypes}[0], N, N)
raw, flat = memoryview(fixed), fixed.flat
windows = sliding_window_view(fixed, 3, axis=1)
"""
_FINALIZER = """\
class Last:
    def __init__(self, m):
        self.m = m
    def __del__(self):
        print("last", crc(self.m))
        self.m.flat[2] = 5
"""
_WORKER = """\
asks, answers = queue.Queue(), queue.Queue()
worker = threading.Thread(target=lambda: [answers.put(crc(x)) for (x,) in iter(asks.get, None)], daemon=True)
worker.start()
"""

_LEAVES = {
    "m": ["a", "a", "b", "b", "c", "items[0]", "items[-1]", "table['k']", "box.m", "fixed"],
    "r": ["a", "b", "c", "items[0]", "items[-1]", "table['k']", "box.m"],  # may be bound again
    "v": ["u", "v", "table['w']"],
    "M": ["$m", "$m", "$m", "$m", "$m.T", "$m[::-1]", "$m[:, ::-1]", "np.broadcast_to($v, (N, N))"],
    "V": ["$v", "$v", "$v[::-1]", "$m[$d]", "$m[:, i]", "$m.diagonal()"],
    "K": ["($m > $d)", "($m.T == $d)"],
    "I": ["order", "order[::-1]", "(order // 2)", "(order - N)"],
    "S": ["$d", "$d", "s", "i", "$m[$d, -$d]", "$v[$d]", "np.int32($d)"],
}
_BRANCHES = {
    "M": [
        "($M + $M) % 17", "($M - $M) % 17", "$M * $M % 17", "($M * $S + $M) % 17", "($M + $V) % 17", "$M // 2",
        "($M - $V[:, None]) % 17", "abs($M - 8)", "-$M % 17", "$M ** 2 % 17", "np.maximum($M, $M)",
        "np.minimum($M, $S)", "np.where($K, $M, $M)", "np.where($K, $d, $M)", "np.clip($M, 2, 11)",
        "np.roll($M, $d, 1)", "$M.copy()", "np.roll($M, -$d, axis=0)", "$M[$I]", "$M[:, $I]", "$M * $K",
        "np.outer($V, $V) % 17", "$M.T", "mix($M, $M)", "mix($M, q=$V, k=$S)", "$M @ $M % 17",
        "np.cumsum($M, axis=1) % 17", "np.sort($M, axis=0)", "np.tril($M)", "np.concatenate([$M[5:], $M[:5]])",
        "np.pad($M[1:-1, 1:-1], 1)", "np.full_like($M, $d)", "np.array($M)", "$M.astype(np.int16).astype(fixed.dtype)",
        "$M.reshape(-1)[::-1].reshape(N, N)", "np.zeros_like($M)", "($M - $M.max(axis=1, keepdims=True)) % 17",
        "$M if $S > 7 else $M", "(lambda p: (p + $S) % 17)($M)", "sum([$M, $M]) % 17",
        "sum(p * 2 for p in ($M, $M)) % 17", "[p + 1 for p in ($M, $M)][1] % 17", "box($M)",
    ],
    "V": [
        "($V + $V) % 17", "$V * $S % 17", "$M.sum(axis=0) % 17", "np.sum($M, 1) % 17", "$M.max(axis=1)", "$M @ $V % 17",
        "$M.argmax(axis=0) % 17", "$V[$I]", "$M[$I, $I]", "$M[$d]", "$K.sum(axis=1) % 17",
    ],
    "K": ["$M > $M", "$M != $S", "$K & $K", "~$K", "$K | ($M < $V)", "np.logical_xor($K, $K)"],
    "I": ["$V.astype(np.intp)", "np.argsort($V, kind='stable')", "$M.argmin(axis=1)"],
    "S": [
        "$M.sum() % 17", "$M.max()", "np.min($M)", "int($M.sum()) % 17", "np.count_nonzero($K) % 17", "$V @ $V % 17",
        "$M[$K].sum() % 17", "$M.argmax() % 17", "$M[$d, $d]", "$M.item($d)", "len($M[$K]) % 17", "max($V)",
    ],
}  # fmt: skip
_WORK = [
    "$r = $W", "$r = $W", "$r = $W", "$m[...] = $M", "$m[:] = $W", "$v = ($V + $V) % 17", "$v[:] = $V",
    "s = $M.sum() % 17", "$x += $M; $x %= 17", "$x *= $S; $x %= 17", "$x -= $x.T; $x %= 17",
    "$x[1:] += $x[:-1]; $x %= 17", "$x[1:-1, 1:-1] = ($x[:-2, 1:-1] + $x[2:, 1:-1] + $y[1:-1, 2:]) % 17",
    "$x[:, :-1] = $x[:, 1:]", "$x[...] = $x.T", "$x[::-1] = $x", "$x[::2] = $M[1::2]", "$m[$d] = $V", "$m[:, i] = $V",
    "$m[$K] = $d", "$m[$K] = $S", "mask = $K; $x[mask] = $M[mask]", "$x[$K] += 1; $x %= 17", "$m[order] = $M",
    "mask = $K; t = $x; p = $y; t[mask] = t[mask] * 2 + p[mask]; t %= 17",
    "mask = $K; t = $x; p = $M; t[mask] += np.maximum(p[mask], $d) - s; t %= 17",
    "mask = $K; t = np.stack([$M, $M]); t[1, mask] = t[2 - 2, mask] * 2; $r = t[0] % 17",
    "$x[$I, $I] = $d", "$x[order] += $V; $x %= 17", "np.add($M, $M, out=$x); np.remainder($x, 17, out=$x)",
    "np.fmax($x.T, $M, $x)", "np.minimum($M, $S, out=$x[::-1])",
    "t = np.multiply($M, 2, out=$x); t %= 17; print(t is $x)", "$x[$d:].fill($S)", "$r, $r = $W, $W",
    "$x[0], $x[1] = $x[1], $x[0]", "$x[2] = $y[:, 3] = $V", "t = $W; t[::3] = 1; $r = t; del t", "t = $W; t = None",
    "log.append($W); del log[:-2]", "t = ($W)[2:]; $m[:-2] = t", "bump($m)", "items.append($W); items.pop(0)",
    "table.update(k=$W)", "show($W, $S)", "p, q = ($W)[:2]; $v[:] = q", "$r = (t := $W) * t % 17",
    "print($K.any(), $K.all(), $M.sum(), type($M.max()))",
]  # fmt: skip
_PLAIN = [
    "$r, $r = $m, $m", "$r = $m.T", "$r = $m[::-1]", "$m[$d, $d] = $S", "$x[i, 1] += 1; $x[i, 1] %= 17", "s = $S",
    "show($m, $v, s)", "print($x is $y, np.shares_memory($x, $y), $x.base is None, $x.strides)", "show(*log)",
    "for e in $V[:3]: print(repr(e))", "print($V.tolist())", "print($m[1, :4], f'{a[0, 0]} {u[:3]}')",
    "np.fill_diagonal($m, $d)", "np.copyto($m, $d, where=$K)", "$m.sort()", "np.putmask($m, $K, $d)",
]  # fmt: skip
_FOREIGN = [
    "print(raw[1, 2], zlib.crc32(raw))", "raw[2, 3] = type(raw[0, 0])($d)", "print(flat[N + 1])", "flat[::7] = $d",
    "print(memoryview($m)[3, 4])", "print(hashlib.md5(np.ascontiguousarray($m)).hexdigest())",
    "print(hashlib.sha1(raw).hexdigest())", "print(zlib.crc32(pickle.dumps([$m, table])))",
    "$r = pickle.loads(pickle.dumps($M))", "$r = copy.deepcopy(items)[0]", "$m[:, 1:-1] = windows.sum(axis=2) % 17",
    "s = windows[3, 4, 1]", "$m[2:] = sliding_window_view($M, 3, axis=0).max(axis=-1)",
    "as_strided(fixed, (N,), (fixed.itemsize * (N + 1),))[:] = $V", "np.frombuffer(raw, fixed.dtype)[:N] = $V",
    "$r = (np.asarray(raw) + $M) % 17", "io.BytesIO(make($d, fixed.dtype, N).tobytes()).readinto(raw)", "s = box.total",
    "box.total = $S", "s = box[$d]", "box[$d] = $S", "$r = (box + $M) % 17", "s = 1 - box",
    "print(1 if box else 0, not box)", "$m[box] = $V", "print(1 in box, f'{box}', '%s' % $m[0, :3])",
    "p, q = box; print(p, q)", "print(*box)", "print($m[:box].shape)", "$r = ($M + Wrapped($m)) % 17",
    "t = $m.view(Sub); t += 1; t %= 17", "print(list(map(crc, [$m, $M])))", "list(map(bump, items))",
    "$r = functools.reduce(mix, [$M, $M, $M])", "$r = functools.partial(mix, $M, k=2)($M)",
    "operator.setitem($m, $d, $V)", "print(sorted(range(4), key=lambda n: $m[n].sum()))",
    "print(max(range(4), key=box.__getitem__))",
    "$v = np.apply_along_axis(lambda row: (row + $d).sum() % 17, 0, $m[:3])", "np.add.at($x, $I, 1); $x %= 17",
    "t = threading.Thread(target=bump, args=($m,)); t.start(); t.join()", "np.random.default_rng($d).shuffle($m)",
    "print(list(rows($m)))", "for e in rows($x): $x[:] = ($x + e) % 17", "print(eval('crc(fixed)'))",
    "print($m.flat[9])", "t = io.BytesIO(); np.save(t, $M); print(zlib.crc32(t.getvalue()))",
    "print(crc($m), $d in $v)",
]  # fmt: skip
_FAILING = [
    "$m[N + $d]", "s = $M[0, -N - 1]", "$r = $M[order + 1]", "$m[order + N // 2] = 1", "$r = $M + $M[1:]",
    "$m[1:] = $M", "$x += $V[1:]", "$m[$K[1:]] = 0", "s = $M.sum(axis=2)", "np.add($M, 1, out=$v)", "$r = $M @ $V[1:]",
    "s = int($M)", "print(1 if $K else 0)", "$M.reshape(7, -1, 11)", "np.broadcast_to($v, (N, N))[0] = 1",
    "s = $M[$M > 99].max()", "table['none'] += $M", "s = 1 // int($M.min() * 0)", "mix($M, $V[1:])",
    "list(map(mix, [$M], [$M[1:]]))", "raise ValueError(crc($M))", "assert $M.sum() < 0, $S",
    "$r = $M.astype(int) ** -1", "t = $M.astype(np.int8); t += 300", "t = $M.astype(int); t += 0.5", "p, q = $M",
    "$m[$I, $I[1:]] = 2", "windows[0] += 1", "$r = $M + None",
]  # fmt: skip
_OF_FINALIZERS = [
    "last = Last($m)",
    "last = None",
    "Last($M.copy())",
    "table['last'] = Last($m)",
    "table.pop('last', 0)",
]
_OF_WORKER = ["asks.put(($m,)); print(answers.get())"]

_LOOPS = [
    "for i in range(2 + $d % 2):\n    $B",
    "for i in range(3):\n    $B\n    if $S > 9:\n        continue\n    $B",
    "for i in range(3):\n    $B\n    if $S > 12:\n        break\nelse:\n    $B",
    "$n = 0\nwhile $n < 2:\n    $n += 1\n    $B",
    "$n = 0\nwhile $M.max() >= 0 and ($n := $n + 1) < 3:\n    $B",
    "for i, $n in enumerate($v[:2]):\n    $B\n    print($n)",
    "for i, $n in zip(range(2), $m):\n    $B\n    $n[:] = $V",
    "for $n in rows($m):\n    $B\n    print($n)",
]
_BLOCKS = [
    "if $S % 2:\n    $B\nelse:\n    $B",
    "try:\n    $B\n    $F\nexcept Exception as error:\n    report(error)\n    $B",
    "try:\n    try:\n        $B\n        $F\n    finally:\n        $B\nexcept Exception as error:\n    report(error)",
    "with box as $n:\n    $B\n    $n[N * (i % 2)] = 1",
    "with contextlib.suppress(Exception):\n    $B\n    $F",
    "with np.errstate(all='ignore'):\n    $B",
]
_SCOPES = [
    "$L",
    "$L",
    "def $n($Z, i=0):\n    $L\n    return $Z\n$Z = $n($Z)",
    "def $n():\n    global $Z, i\n    $L\n$n()",
    "def $n($Z, i=0):\n    $B\n    return $Z\nfor i in range(3):\n    $Z = $n($Z, i)\n    $B",
    "class $n:\n    def run(self, $Z, i=0):\n        $L\n        return $Z\n$Z = $n().run($Z)",
    "class $n:\n    def __init__(self, $Z, i=0):\n        $L\n        self.state = $Z\n$Z = $n($Z).state",
    "def $n($Z):\n    def step(i):\n        nonlocal $Z\n        $B\n    for i in range(2):\n"
    "        step(i)\n        $B\n"
    "    [step(n) for n in range(2)]\n    return $Z\n$Z = $n($Z)",
    "def $n($Z, i=0):\n    try:\n        for i in range(3):\n            $B\n            s = (yield $M) or s\n"
    "    finally:\n        print(crc(a))\nwith contextlib.closing($n($Z)) as steps:\n"
    "    for got in steps:\n        show(got)\n"
    "        $B\n        if $S > 13:\n            break",
    "@contextlib.contextmanager\ndef $n($Z, i=0):\n    $B\n    yield $M\n    $B\nfor i in range(2):\n"
    "    with $n($Z) as got:\n        $B\n        show(got)",
    "def $n(i):\n    global $Z\n    $B\n    return $S\nprint(list(map($n, range(3))))",
    "def $n($Z, i=0):\n    $L\n    $F\ntry:\n    $n($Z)\nfinally:\n    print(zlib.crc32(raw))",
    "def $n($Z, i=0):\n    try:\n        $L\n    except Exception as error:\n        report(error)\n"
    "thread = threading.Thread(target=$n, args=($Z))\nthread.start()\nthread.join()",
]
_STEADY_WORK = [
    "$r = ($m + np.roll($m, $d, 1)) % 17", "$r = ($m * 3 + $m.T) % 17", "$x += $m; $x %= 17", "$r, $r = $m, $m",
    "$x[1:] = ($x[:-1] + $y[1:]) % 17", "$r = mix($m, $m, 2)", "bump($m)", "a, b, c = b, c, (a + c) % 17",
    "a, b = b, a",
    "$x[$x > 9] -= 3", "$r = ($m + $v) % 17", "$v = $m.sum(axis=0) % 17", "$r = ($m + s) % 17", "$r = $m.T",
    "fixed[j + 1] = (fixed[j] * 2 + $v) % 17", "$x[:, j] = $m[j - 1]", "s += 1; s %= 17", "s = j // 9",
    "$r = $m[order]",
    "for k in range(2): $x[k::2] = ($x[k::2] * 2 + k) % 17", "top = $m.max()", "print(j, $m.sum(), top)",
    "sums.append(float($m.sum()))", "if j % 11 == 10: show($m)", "if j > 12 + $d: $r = ($m + 1) % 17",
    "if top == $d: break", "$m[0] = j % 17", "t = $m[j]", "log.append($m); del log[:-2]",
]  # fmt: skip
_STEADY_LOOPS = [
    "sums, top = [], -1\nfor j in range(20 + $d):\n    $T\nshow(j, top, sums)",
    "def $n($Z):\n    sums, top = [], -1\n    for j in range(1, 2 * $d + 30, 1 + $d % 2):\n        $T\n"
    "    show(j, top, sums)\n    return $Z\n$Z = $n($Z)",
    "sums, top, j = [], -1, 0\nwhile j < 20 + $d:\n    j += 1\n    $T\nshow(j, top, sums)",
]
_FAMILIES = [["i8"], ["f8"], ["i8", "i4"], ["f8", "f4"], ["f8", "f4"]]
_SIDES = 40, 64, 66, 92
"""Matrices of 8-byte elements are shared with `cpu` from a side of 64, and those of 4-byte elements from 91."""


def script_of(seed: int) -> str:
    return _Writer(seed).script()


class _Writer:
    def __init__(self, seed: int) -> None:
        self._seed, self._random, self._names = seed, random.Random(seed), 0
        self._has_hidden_callers, self._has_worker = self._random.random() < 0.15, self._random.random() < 0.08
        self._foreign = _FOREIGN + _OF_FINALIZERS * 6 * self._has_hidden_callers + _OF_WORKER * 15 * self._has_worker

    def script(self) -> str:
        choose = self._random.choice
        family = choose(_FAMILIES)
        text = _PRELUDE.format(side=choose(_SIDES), seed=self._seed, dtypes=[choose(family) for _ in range(7)])
        text += _FINALIZER * self._has_hidden_callers + _WORKER * self._has_worker
        for templates in [_SCOPES] * choose((2, 3)) + [_STEADY_LOOPS] * 3:
            part = textwrap.indent(self._compound(choose(templates), 0), "    ")
            text += f"try:\n{part}\nexcept Exception as error:\n    report(error)\n"
        text += "asks.put(None); worker.join()\n" * self._has_worker
        return text + f"show({_STATE}, *items, table['k'], table['w'], box.m, fixed, *log)\n"

    def _compound(self, template: str, depth: int) -> str:
        """`$B` is a block, `$L` a loop, `$T` a turn that may be steady, and `$F` a statement that fails.

        `$n` is a new name, and `$Z` the variables.
        """
        self._names += 1
        lines = []
        for line in template.replace("$n", f"n{self._names}").replace("$Z", _STATE).split("\n"):
            code = line.lstrip()
            if code == "$B":
                text = "\n".join(
                    self._statement(depth + 1) for _ in range(self._random.randint(1, 5 - 2 * min(depth, 1)))
                )
            elif code == "$T":
                text = "\n".join(map(self._filled, self._random.choices(_STEADY_WORK, k=self._random.randint(1, 4))))
            elif code == "$L":
                text = self._compound(self._random.choice(_LOOPS), depth)
            else:
                text = self._filled(self._random.choice(_FAILING) if code == "$F" else code)
            lines.append(textwrap.indent(text, line[: -len(code)]))
        return "\n".join(lines)

    def _statement(self, depth: int) -> str:
        choose, luck = self._random.choice, self._random.random()
        if luck < 0.16 and depth < 3:
            return self._compound(choose(_LOOPS if luck < 0.04 else _BLOCKS), depth)
        if luck < 0.7:
            return self._filled(choose(_WORK)) + WORK
        return self._filled(choose(_PLAIN if luck < 0.78 else self._foreign))

    def _filled(self, template: str, depth: int = 0) -> str:
        for name in ("$x", "$y"):
            template = template.replace(name, self._random.choice(_LEAVES["r" if f"{name} " in template else "m"]))
        return re.sub(r"\$(\w)", lambda match: self._part(match[1], depth), template)

    def _part(self, kind: str, depth: int) -> str:
        """`$W` is a matrix that has just been computed."""
        if kind == "d":
            return str(self._random.randrange(10))
        if kind == "W":
            return self._filled("($M + $M) % 17" if self._random.random() < 0.3 else "($M * $d + $S) % 17", depth)
        if kind in _BRANCHES and self._random.random() < (0.5, 0.25, 0.1, 0)[min(depth, 3)]:
            return f"({self._filled(self._random.choice(_BRANCHES[kind]), depth + 1)})"
        return self._filled(self._random.choice(_LEAVES[kind]), depth + 1)
