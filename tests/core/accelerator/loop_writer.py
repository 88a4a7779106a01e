"""Writes a whole script from a seed: one hot loop over numbers and small arrays, and then a report of all its state.

Each script draws on a few of `_FEATURES`, so that a construct which does not compile hides no others, and may have
hazards that arise at turn `$H`. A grammar's line is a symbol and its templates, with ` ; ` between them.

    $I $F $Z $B   Python's int, float, complex and bool      $V $M   a vector and a square matrix of floats
    $P $Q $R $W   NumPy's two integers, float and complex    $v $m   the same, but writable
    $C $X $S      any truth, any real number, any number     $J $K   vectors of integers and of bools
    $G $E $U $O   $F, $R, $V and $M, kept small              $i $d   a valid index, and a digit from 1 to 9
    $do           a statement                                $_      a block of statements

`@F` is a new variable, which later statements may use as an `$F`; `@F2` is another, and nothing else uses an `@o`.
`n` counts the turns from 0 to `T`. NumPy does not say which zero is the greater, so `+ 0` follows each maximum.
"""

from __future__ import annotations

import ast
import random
import re
import textwrap

HOT = "  # hot"
"""Ends the first line of the outermost loop, or of the function that has no loop and is called many times."""

Grammar = dict[str, list[str]]

# These run from a string, so they are foreign code, and their own loops are never compiled. The script does not
# call `exec`, since the accelerator is wary of code that names it.
_TOOLS = """\
import itertools, random, traceback, zlib
import numpy as np
made = []
def make(seed, dtype, shape, layout="C"):
    source, kind = np.random.default_rng(seed), np.dtype(dtype).kind
    if kind in "iu":
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        data = source.integers(*((max(low, -9), 20) if seed % 3 else (low, high)), shape, dtype, endpoint=True)
    else:
        data = source.normal(0, 2, shape) if seed % 5 else source.integers(-8, 9, shape) / 4
        data = data > 0 if kind == "b" else data + 1j * source.normal(size=shape) if kind == "c" else data
    data = np.array(data, dtype, order="F" if layout == "F" else "C")
    data.flags.writeable = layout != "read-only"
    made.append(np.repeat(data, 2, -1) if layout == "strided" else data)
    return made[-1][..., 1::2] if layout == "strided" else data[::-1] if layout == "reversed" else data
def foreign(value):
    return value
def scribble(array):
    array[0] = array[-1]
def poke(name, value):
    script[name] = value
def checksum(array):
    parts = (array.real, array.imag) if array.dtype.kind == "c" else (array,)
    return [zlib.crc32(np.where(part != part, np.zeros_like(part), part).tobytes()) for part in parts]
def described(path, value, seen):
    kind = type(value).__name__
    if value is None or isinstance(value, (int, float, complex, str, range, np.generic)):
        return f"{kind} {value.item() if isinstance(value, np.generic) else value!r}"
    if isinstance(value, (np.ndarray, list, dict)) or kind in ("Box", "Slim", "Model"):
        if id(value) in seen:
            return f"is {seen[id(value)][0]}"
        seen[id(value)] = path, value
    if isinstance(value, np.ndarray):
        flags = [name for name in ("C", "F", "OWNDATA", "WRITEABLE") if value.flags[name]]
        steps = [step for step, size in zip(value.strides, value.shape) if size > 1 and value.size]
        return f"{kind} {value.dtype} {value.shape} {steps} {flags} {checksum(value)} {value.tolist()}"
    if isinstance(value, (list, tuple, dict)):
        items = value.items() if isinstance(value, dict) else enumerate(value)
    elif kind in ("Box", "Slim", "Model"):
        items = [(name, getattr(value, name, "unset")) for name in getattr(value, "__slots__", None) or vars(value)]
    elif isinstance(value, (np.random.Generator, np.random.RandomState, random.Random)):
        return f"{kind} {next_draws(value)}"
    else:
        return kind
    return f"{kind}({', '.join(f'{key}: ' + described(f'{path}[{key}]', item, seen) for key, item in items)})"
def next_draws(source):
    if isinstance(source, np.random.Generator):
        return source.integers(2**32, dtype=np.uint32), source.random()
    return source.gauss(0, 1) if hasattr(source, "gauss") else source.randn(), source.random()
def report(error):
    scopes, seen = [("", script)], {}
    if error is not None:
        frames = [(f, line) for f, line in traceback.walk_tb(error.__traceback__) if f.f_globals is script]
        print("raised", type(error).__name__, error, [(f.f_code.co_name, line) for f, line in frames])
        scopes += [(f"{f.f_code.co_name}.", f.f_locals) for f, _ in frames if f.f_code.co_name != "<module>"]
    for prefix, scope in scopes:
        for name, value in sorted(scope.items()):
            if name[0].isalpha() and name != "error" and not callable(value) and type(value) is not type(np):
                print(prefix + name, "=", described(prefix + name, value, seen))
    arrays = [(path, value) for path, value in seen.values() if isinstance(value, np.ndarray)]
    print("shared", [(p, q) for (p, x), (q, y) in itertools.combinations(arrays, 2) if np.shares_memory(x, y)])
    print("whole buffers", [checksum(array) for array in made])
    print("next", next_draws(np.random), next_draws(random))
"""
_PRELUDE = """\
import cmath, collections, contextlib, math, random, types, warnings
import numpy as np
from math import cos, sqrt
warnings.simplefilter("ignore")
_tools = dict(script=globals(), __builtins__=__builtins__)
types.FunctionType(compile('''{tools}''', '<tools>', 'exec'), _tools)()
make, foreign, scribble, poke, report = map(_tools.get, ("make", "foreign", "scribble", "poke", "report"))
np.random.seed({seed})
random.seed({seed})
"""


def _grammar(text: str) -> Grammar:
    rules: Grammar = {}
    for line in text.strip().splitlines():
        symbol, templates = line.split(None, 1)
        rules.setdefault(symbol, []).extend(templates.replace("\\n", "\n").split(" ; "))
    return rules


def _sections(text: str) -> dict[str, Grammar]:
    parts = re.split(r"^\[(.+)\]$", text, flags=re.M)
    return {name: _grammar(body) for name, body in zip(parts[1::2], parts[2::2])}


_LEAVES = _grammar(r"""
I       k ; k ; m ; n ; n ; $d ; -$d
F       x ; x ; y ; $float
Z       z ; z ; 0.5j ; 1.5 - 2j
B       flag ; n % 2 == 0 ; x < y ; k > m ; n % 3 != 1
P       p ; c[$i]
Q       q ; e[$i]
R       r ; $v[$i] ; $v[$i] ; $m[$i, $i]
W       w ; zs[$i]
C       $B
X       $F ; $F ; $I ; $R
S       $X
V       $v
M       $m
J       c
K       mask
v       u ; u ; v
m       a ; a ; b
i       n % N ; n % N ; k % N ; 0 ; 1 ; 2 ; -1 ; -2 ; N - 1 ; -1 - n % N
d       1 ; 2 ; 3 ; 4 ; 5 ; 6 ; 7 ; 8 ; 9
float   0.1 ; 0.5 ; 1.0 ; 2.0 ; -1.5 ; 3.7 ; 1e-3 ; -0.3 ; 0.0 ; 2.5
op      + ; - ; *
div     / ; // ; %
bit     & ; | ; ^
cmp     < ; <= ; > ; >= ; == ; !=
axis    0 ; 1 ; -1 ; axis=0 ; axis=1
layout  'C' ; 'C' ; 'C' ; 'F' ; 'strided' ; 'reversed'
bits    PCG64 ; PCG64 ; MT19937 ; Philox ; SFC64 ; PCG64DXSM
draw    rng.random() ; np.random.rand() ; np.random.randn() ; rng.normal() ; random.random()
""")

# These stand between a statement and its expressions, so that no state grows without bound.
_SMALL = _grammar(r"""
G       $F % 7.5 ; $F % -3 ; math.sin($F) ; math.fmod($F, 4.0) ; $F % 2.0 - 1
E       $R % 5 ; $R % 3 - 1.5 ; np.sin($R) ; $R % -2.5
U       $V % 5 ; $V % 3 - 1.5 ; np.sin($V)
O       $M % 5 ; $M % 3 - 1.5
""")

_CORE = _grammar(r"""
I       $I $op $I ; $I $op $I ; $I // $d ; $I % $d ; -$I ; abs($I)
F       $F $op $F ; $F $op $F ; $F $op $I ; $I $op $F ; $F / $d ; $F / (1 + abs($F)) ; -$F ; float($R)
R       $R $op $R ; $R $op $F ; $F $op $R ; $R / $d ; $I $op $R
B       $I $cmp $I ; $F $cmp $F
C       $B ; $X $cmp $X
X       $F ; $I ; $R
S       $X
do      k = $I % 97 ; m = $I % 23 - 11 ; k += $I % $d ; x = $G ; y = 0.5 * y + $G ; x += $G ; y -= $G ; r = $E
do      $v[$i] = $E ; $v[$i] += $G ; $m[$i, $i] = $G ; $m[$i, $i] -= $E ; @F = $F ; @I = $I ; @R = $R ; @o = $S
do      log.append($S) ; log.append($S) ; trace[n] += $X ; if $C:\n    $_ ; if $C:\n    $_\nelse:\n    $_
""")

_FEATURES = _sections(r"""
[integers]
I       $I $bit $I ; ~$I ; +$I ; $I << $I % 9 ; $I >> $I % 70 ; $I ** 2 ; ($I % 7) ** ($I % 5) ; $I // -$d ; $I % -$d
I       $I // ($I | 1) ; $I % ($I | 1) ; min($I, $I) ; max($I, $I, $I) ; divmod($I, $d)[0] ; int($F) ; round($F)
I       $B + $B ; $B * $I ; -$B ; int($B) ; len($V) ; pow($I, 2) ; pow($I, $d, 101) ; round($I, -1) ; $I.bit_length()
F       $I / $d ; $I / ($I | 1) ; float($I) ; 2.0 ** ($I % 9 - 4) ; (abs($I) + 1) ** -1
do      @I, @I2 = divmod($I, $I | 1) ; k ^= $I % 64 ; k //= 2 ; m %= -$d ; k >>= 1 ; k |= $d ; m &= $I % 99
do      k = (k * 1103515245 + 12345) % 2147483648 % 1009 ; k = m = $I % 50
[floats]
F       $F $div (abs($F) + 0.5) ; $F $div -0.75 ; $F ** 2 ; $F ** 3 ; abs($F) ** 0.5 ; (abs($F) + 1) ** $G ; abs($F)
F       min($F, $F) ; max($F, $F, $float) ; round($F, 2) ; round($F, 0) ; divmod($F, 0.7)[1] ; $F * $B ; $F.real
R       $R $div (abs($R) + 0.5) ; $F $div (abs($R) + 1) ; $R ** 2 ; abs($R) ** 0.5 ; abs($R) ** 1.5 ; -$R ; abs($R)
R       min($R, $R) ; max($R, $R) ; round($R, 1) ; $real($X) ; (abs($R) + 1) ** -1 ; 2 ** $E
X       h[$i] $op $R ; h[$i] $op $F ; np.float32($F) / $d ; np.float64($X) ; min($X, $X) ; max($X, $X) ; round($R)
B       $F.is_integer() ; $I $cmp $F
do      @F, @F2 = divmod($F, -1.25) ; x *= 0.75 ; y /= $d ; x //= 0.5\nx %= 9 ; r += $G ; r *= 0.9 ; h[$i] = $E
do      x **= 1
[logic]
B       not $C ; $B and $B ; $B or $B ; $I $cmp $I $cmp $I ; $F < $F <= $F ; $B $bit $B ; bool($X) ; $B == $B ; True
B       $I in (1, 2, 5) ; $I not in (0, k) ; log is not None ; $I in range(2, 9) ; isinstance($X, float)
C       $C and $C ; $C or $C ; $X ; $X $cmp $X $cmp $X ; mask[$i] ; mask[$i] $bit ($R > 0) ; ~mask[$i]
C       $B $bit mask[$i]
I       $I if $C else $I ; $I or $I ; $I and $I
F       $F if $C else $F ; $F or $F
X       $X if $C else $X ; $X and $X ; $C * $X ; mask[$i] + mask[$i] + 0 ; mask[$i] * $F
S       $C ; mask[$i] + mask[$i] ; np.bool_($X) ; np.logical_xor($C, $C)
do      flag = $B ; flag ^= $B ; flag = not flag ; mask[$i] = $X ; @B = $B ; @C = $C ; assert $B or n < T ; pass
do      if $C:\n    $_\nelif $C:\n    $_\nelse:\n    $_ ; if (@F := $F) > 0:\n    $_
[NumPy's integers]
P       $P $op $P ; $P $op $d ; $I % 100 $op $P ; $P // $P ; $P % $P ; $P // $d ; $P $bit $P ; $P $bit $d ; ~$P ; -$P
P       $P << $d ; $P >> $P ; $P << $P ; $P ** 2 ; $P ** ($P & 3) ; abs($P) ; min($P, $P) ; $int($I % 100) ; $int($Q)
P       $P * $B ; $P + mask[$i] ; g[$i, $i] ; divmod($P, $d)[1] ; np.maximum($P, $P) ; np.sign($P) ; $d // $P
Q       $Q $op $Q ; $Q $op $d ; $Q // $d ; $Q >> 1 ; $Q ^ $Q
X       $P ; $P ; $P $op $Q ; $P // ($Q | 1) ; $Q % ($P | 1) ; $P / $d ; $P / ($Q | 1) ; $P $op $F ; $P $op $R
X       max($P, $I)
S       $P ; $P $op $Q ; $P / $Q ; $P $op h[$i] ; np.sqrt($P) ; np.add($P, $Q) ; $P ** 0.5
I       int($P) % 1000 ; $Q.item() % 50
C       $P $cmp $Q ; $P $cmp $I ; $P $cmp 300 ; $Q $cmp -1 ; $P $cmp $F ; $P
do      p = $P ; p += $P ; p *= $d ; q = $Q ; q -= $d ; c[$i] = $P ; c[$i] += $d ; e[$i] ^= $Q ; g[$i, $i] = $I % 100
do      @P = $P ; c[$i] = abs($G) ; c[$i] = $B ; $v[$i] = $P % 9 ; $v[$P % N] += 1 ; e[$i] = $P & 63 ; log.append($P)
[complex numbers]
Z       $Z $op $Z ; $Z $op $F ; $I $op $Z ; $Z / (2 + abs($Z) + 1j * $F) ; $Z ** 2 ; $Z ** 3 ; -$Z ; $Z.conjugate()
Z       complex($F, $X) ; complex($W) ; cmath.exp(1j * $F) ; cmath.sqrt($Z) ; $F / ($Z * $Z.imag + 0.125j + 7)
W       $W $op $W ; $W $op $Z ; $W $op $R ; $F $op $W ; $W / (abs($W) + 1j) ; $W ** 2 ; np.conj($W) ; np.exp(1j * $R)
W       np.sqrt($W) ; $W.conjugate() ; $W / $d
F       $Z.real ; $Z.imag ; abs($Z) ; cmath.phase($Z)
X       $W.real ; $W.imag ; abs($W) ; np.abs($W) ; np.angle($W)
S       $Z ; $W ; $Z $op $R ; $R $op $Z ; $P $op $Z ; zs.sum() ; np.vdot(zs, zs) ; zs @ $V
C       $Z == $Z ; $W != $Z ; $Z ; abs($Z) > 2
do      z = $Z\nz /= 1 + abs(z) ; w = $W\nw /= 1 + abs(w) ; zs[$i] = $G + 1j * $E ; @Z = $Z ; @W = $W ; z += $G
do      zs[$i] *= 0.6 + 0.8j ; log.append($Z) ; log.append($W) ; zs *= 0.8 - 0.6j ; zs[$i] = $E ; zs.real[$i] = $G
[math]
F       math.$total($F) ; math.$total($X) ; math.$positive(abs($F) + 0.5) ; math.$modest($G) ; math.$binary($F, $X)
F       math.asin(math.sin($F)) ; math.acos(cos($F)) ; sqrt(abs($X)) ; math.pi ; math.e ; math.pow(abs($G), 1.5)
F       math.log(abs($F) + 2, 3) ; math.ldexp($F, $I % 5) ; math.modf($F)[0] ; math.frexp($F)[0] ; math.hypot(x, y, $F)
F       math.fsum(($F, $F, $F)) ; math.remainder($F, 1.5) ; math.copysign($F, $I)
I       math.floor($X) ; math.ceil($F) ; math.trunc($F) ; math.gcd($I, $I) ; math.isqrt(abs($I)) ; math.comb(9, $I % 9)
I       math.factorial($I % 6)
B       math.isnan($X) ; math.isfinite($F) ; math.isinf($F) ; math.isclose($F, $F) ; $F < math.inf
total   sin ; cos ; tan ; atan ; tanh ; fabs ; erf ; erfc ; asinh ; radians ; degrees ; cbrt
positive sqrt ; log ; log2 ; log10 ; log1p ; lgamma
modest  exp ; expm1 ; sinh ; cosh ; exp2
binary  atan2 ; hypot
[NumPy's functions of scalars]
R       np.$any($R) ; np.$any($R) ; np.$above(abs($R) + 0.5) ; np.$near($E) ; np.$two($R, $R) + 0 ; np.$two($R, $F) + 0
R       np.power(abs($R), 1.5) ; np.clip($R, -1, 2.5) ; np.mod($R, 1.5) ; np.round($R, 1) ; np.arcsin(np.sin($R))
X       np.$any($F) ; np.$any($I) ; np.$above(abs($F) + 1) ; np.$two($F, $I) + 0 ; np.pi * $X ; np.$any(h[$i])
X       np.floor_divide($I, $d) ; np.int64($I) ; np.power($I, 2)
S       np.where($C, $X, $X) ; np.log($R) ; np.sqrt($F) ; np.divide($X, $I)
C       np.isnan($X) ; np.isfinite($R) ; np.less($X, $X) ; np.logical_and($C, $C) ; np.isclose($R, $F) ; $R < np.inf
V       np.$any($V) ; np.$near($U) ; np.$above(abs($V) + 0.5)
any     sin ; cos ; tan ; tanh ; arctan ; abs ; fabs ; floor ; ceil ; rint ; trunc ; sign ; square ; negative ; cbrt
above   sqrt ; sqrt ; log ; log ; log2 ; log10 ; log1p ; reciprocal
near    exp ; exp ; expm1 ; exp2 ; sinh ; cosh
two     maximum ; minimum ; arctan2 ; hypot ; add ; multiply ; subtract ; fmax ; logaddexp
[indexing]
R       $m[$i][$i] ; $M[$i, $i] ; $V[$i] ; cube[$i, 1, $i] ; cube[$i][-1][$i] ; fixed[$i] ; $v[order[$i]] ; $m[spot]
R       $v[1:][$i % 2] ; $m[$i, ::-1][$i]
I       $M.shape[0] ; $V.size ; $m.ndim ; len($v[$I % 5:]) ; len($v[$I:$I:$step]) ; cube.shape[-2] ; $m[::2].size
V       $m[$i] ; $m[:, $i] ; $m[$i, :] ; $V[::-1] ; $M[$i] ; fixed ; cube[$i, 0] ; cube[:, 1, $i] ; $m[..., $i] ; $v[:]
M       $M.T ; $m[::-1] ; $m[:, ::-1] ; cube[:, $I % 2] ; cube[:, 0, :].T
S       $v[$I:$I:$step].sum()
step    1 ; 2 ; -1 ; -2 ; 3
do      $m[$i][$i] = $E ; $m.T[$i, $i] += $G ; cube[$i, 0, $i] = $E ; @v = $m[$i] ; @v = $m[:, $i] ; @m = $m.T ; @V = $V
do      $v[$i], $v[$i] = $v[$i], $v[$i] ; $v[order[$i]] -= $G ; @o = $v[$I:$I:$step] ; $m[spot] = $G ; @o = $m[$i, None]
do      $v[$i] = $v[$i] = $G ; @v = $v[::-1]\n@v[$i] = $G ; spot = $i, $i
[slices]
V       $m[$i] ; $m[:, $i] ; $V[::-1] ; $V $op $V ; $V * $F
do      $v[:] = $U ; $v[1:] = $v[:-1] ; $v[:-1] = $v[1:] ; u[:] = u[::-1] ; u[1:] += u[:-1]\nu %= 5 ; $v[::2] = $G
do      $m[$i] = $U ; $m[:, $i] = $m[$i] ; $m[$i, :] += $U ; a[:] = a.T ; a += a.T\na %= 3 ; $m[1:, 1:] = $m[:-1, :-1]
do      $v[1:-1] = 0.5 * ($v[2:] + $v[:-2]) ; $v[$I:$I] = $E ; $m[::2, 1::2] *= 0.5 ; $m[:] = $U ; $m[...] = $U[:, None]
do      @o = $I % N\n$v[:@o] -= 0.25 * $m[@o, :@o] ; u -= u[$i] ; a -= a[$i]\na %= 4 ; h[:] = $U ; $v[:] = $J % 9
do      c[:] = $K * 2.5 ; c[1:] += c[:-1] ; e[:] = $J ; mask[:] = $V ; h += $U ; $v[:2] = $G, $G ; $v[-3:] = [$G, 1, $E]
do      a[0], a[1] = a[1], a[0] ; $m[[0, 2]] = $m[[2, 0]] ; $v[$K] = $G ; $v[order] = $U ; $v.fill($G) ; $v[:1] = $E
[small arrays]
V       $V $op $V ; $V $op $V ; $V $op $F ; $R $op $V ; $I * $V ; $V $div (abs($V) + 1) ; -$V ; $V ** 2 ; $V / $d
V       $m[$i] ; np.roll($V, $I) ; np.roll($V, -1, axis=0)
M       np.roll($M, $d, $axis)
V       $V * $K ; $V + $J % 9 ; abs($V) ** 0.5 ; $V * h ; fixed
M       $M $op $M ; $M $op $V ; $V[:, None] $op $V ; $V[:, None] * $V[None, :] ; $M * $F ; $M.T ; $M / (1 + $V ** 2)
J       $J $op $J ; $J $op $d ; $J // $d ; $J $bit $J ; $J >> 1 ; g[$i] ; $J % $J ; -$J
K       $V $cmp $F ; $V < $V ; $K $bit $K ; ~$K ; $J $cmp $d
R       $V[$i] ; $M[$i, $i] ; $V.sum()
do      @V = $V ; @M = $M ; @J = $J ; @K = $K ; u += 0.1 * $U ; v -= $U ; u *= 0.5 ; v /= $d ; u = $U ; v = v * 0.5 + $U
do      a += $O ; b = $O ; $m[$i] -= $U ; c += $J ; c[:] = $J ; mask ^= $K ; u, v = v, u ; a, b = b, a ; log.append($V)
do      @R, @R2, @R3 = $V[:3] ; np.add($U, $G, out=$v) ; np.multiply(u, 0.5, u) ; @o = $J $op e ; @o = $J / $d
[reductions]
R       $V.sum() ; np.sum($V) ; $M.sum() ; $V.mean() ; np.mean($M) ; $V @ $V ; np.dot($V, $V) ; $V.dot($V) ; $U.prod()
R       np.linalg.norm($V) ; np.linalg.norm($M) ; $V.max() + 0 ; np.min($M) + 0 ; np.abs($V).max() ; $V.std() ; sum($V)
R       $v[:$I % N].sum() ; $v[:n % N] @ $m[:n % N, $i] ; max($V) ; np.var($V) ; np.trace($M) ; np.linalg.norm($V, 1)
V       $M.sum($axis) ; $M.mean($axis) ; np.max($M, $axis) + 0 ; $M.min($axis) + 0 ; $M @ $V ; $V @ $M ; np.dot($M, $V)
V       np.linalg.norm($M, axis=1) ; np.prod($O, $axis) ; $V $op $V ; $m[$i] ; $m[:, $i] ; cube.sum(axis=(1, 2))
M       $M @ $M ; $M.T ; $M - $M.mean(axis=1, keepdims=True) ; cube.sum(1) ; $M * $M ; $M.dot($M)
K       $V > $F ; ($M > 0).any($axis) ; np.all($M < 3, $axis)
X       $V.argmax() ; np.argmin($V) ; $M.argmax() ; $K.sum() ; $J.max() ; $J.mean() ; np.count_nonzero($K) ; h.sum()
S       $J.sum() ; $J.prod() ; $J @ $J ; g.sum($axis) ; $M.argmin($axis) ; h @ $V ; $K.mean() ; $J @ $V
C       $K.any() ; np.all($K) ; any($K) ; $V.any()
do      $v[:] = $U ; $m[$i] = $U ; @V = $V ; @M = $M ; $v[$V.argmax()] = $G ; u /= np.linalg.norm(u) + 1 ; r = $E
[new arrays]
V       np.zeros(N, $real) ; np.ones(N) ; np.full(N, $F) ; $V.copy() ; np.array($V) ; np.zeros_like($V) ; np.asarray($V)
V       np.arange(N) * $F ; $V.astype(np.float32) ; $J.astype(float) % 9 ; np.linspace(0, $G, N) ; $V $op $V
M       np.zeros((N, N)) ; np.eye(N) ; $M.copy() ; np.ones_like($M) ; $M.T ; np.copy($M) ; $M + $V
R       np.array([$R, $R, $F])[$i % 3] ; $V[$i] ; $M[$i, $i]
do      @v = np.zeros(N)\n@v[$i] = $F ; @v = np.empty(N, $real)\n@v[:] = 1\n@v *= $V ; @v = $V.copy()\n@v[$i] += 1
do      @M = $M
do      @m = np.empty_like($m)\n@m[...] = $float ; @o = np.array([$X, $X, $X]) ; @o = np.array([[$F, $I], [1, $R]])
do      @V = $V
do      @o = np.zeros(n % 4, dtype=int) ; @o = np.array(($I, $I)) ; u = $U.copy() ; log.append(np.array([$F, $F]))
do      @o = np.array([$G, $G, $G])\n$v[:3] += @o ; @o = np.ones((2, 1 + n % 3), bool) ; previous = u\nu = u * 0.5 + $U
do      @o = np.array($F) ; @m = np.zeros((N, N), order='F')\n@m[$i] = $V ; log.append($v) ; log.append($m[$i])
[other functions of NumPy]
V       np.where($K, $V, $F) ; np.maximum($V, $V) + 0 ; np.clip($V, -1, 1) ; np.cumsum($V) ; np.roll($V, $I)
V       np.flip($V)
V       np.sort($V) + 0 ; np.diag($M) ; $V[order] ; np.concatenate(($V[1:], $V[:1])) ; np.convolve($V, $V, 'same')
V       np.linalg.solve($O + 99 * np.eye(N), $V) ; $M.ravel()[:N] ; np.fft.fft($V).real ; np.round($V, 1)
M       np.outer($V, $V) ; $M.reshape(N, N) ; np.transpose($M) ; np.tril($M) ; np.diag($V) ; np.add.outer($V, $V)
K       $V > $F ; np.isfinite($V)
X       np.cross($V[:3], $V[:3])[1] ; np.searchsorted(np.arange(N), $F) ; np.diff($V)[0] ; $V[$K].sum()
X       np.median($V) + 0
X       np.einsum('i,i', $V, $V) ; np.interp($F, np.arange(N), $V) ; np.polyval($U[:3], $G) ; $M.flat[$i] ; $V.item(0)
C       np.allclose($V, $V) ; np.array_equal($V, $V)
do      @V = $V ; @M = $M ; $v[:] = $U ; $m[:] = $O ; np.copyto($v, $U) ; np.fill_diagonal($m, $G) ; @o = np.nonzero($K)
[calls]
F       mix($F) ; mix($F, $F) ; mix($F, gain=$I) ; mix(t=$F, s=$F) ; square($F) ; apply(mix, $F) ; clamp($F, -1.0, 2.0)
F       scaled($F) ; (lambda s: s * x)($F) ; horner($G, (1.0, -0.5, 0.25)) ; total($F, $F, $F) ; both($F, $I)[0]
I       square($I) ; clamp($I, 0, 9) ; fib($I % 7) ; gcd(abs($I), $d) ; int(is_even($I % 6)) ; steps($I % 9 + 1)
R       square($R) ; inner($V, $V)
X       clamp($X, 0, 2.5) ; square($X) ; first_above($V, $F) ; (square if $C else mix)($F)
V       square($V) ; row_of($M, $i) ; doubled($V)
do      @F, @I = both($F, $I) ; @o = maybe($F) ; @V = $V
[effects of calls]
F       put($v, $i, $G) ; noisy($F) ; chatty(n, $F) ; x + nudge($G) ; nudge($G) * x ; GAIN * $F ; $F + amplify() + GAIN
I       tick() ; calls + tick() ; tick() * calls ; counter() ; calls
R       $v[tick() % N] ; u[0] + put(u, 0, $G) + u[0]
do      put($v, $i, $G) ; swap($v, $i, $i) ; fill($v, 0, N, $G) ; tick() ; nudge($G) ; note(log, $S)
do      u[0] += put(u, 0, $G)
do      $v[tick() % N] += tick() ; relax($m, $i) ; sort($v, 0, N - 1) ; x += nudge($G) ; @V = u + shifted(u)
do      swap(xs, 0, $i)
[objects]
F       box.x ; other.x ; box.energy() ; box.energy(scale=$F) ; par.rate ; par[0] ; cfg['dt'] ; pair[0] ; slim.x
F       space.x
F       box.double ; Box.limit ; box.limit ; box.half($F) ; boxes[$I % 2].x ; box.inner.x ; box.push($G)
I       box.count ; par.size ; cfg['steps'] ; pair[1] ; len(pair) ; (3, 1, 4)[$I % 3] ; cfg.get('absent', 2)
R       box.data[$i] ; par.data[$i] ; cfg['data'][$i]
V       box.data ; par.data
X       pair[$I % 2]
do      box.x = $G ; other.x += $G ; box.count += 1 ; box.push($G) ; box.data[$i] = $E ; cfg['dt'] = $G ; slim.x -= $G
do      cfg['steps'] += $d ; pair = $G, $I % 9 ; @F, @I = pair ; x, y = y, x ; k, m = m % 50, (k + m) % 50
do      space.x = $G
do      (@F, @I), @R = pair, $R ; @F, @I, @V = par ; box, other = other, box ; box.data = $U ; boxes[n % 2].x = $G
do      box.x, x = x, box.x ; par = Par($G, n, u) ; @o = Box($G, v) ; box.fresh = $S ; cfg['new'] = $S
do      @F, *@o = x, y, k
do      box.data, u = u, box.data ; box.inner.x += $G ; log.append(($F, $I))
[lists]
F       xs[$i] ; ys[$i] ; grid[$i][$i] ; sum(xs) ; max(xs) ; sum(s * $F for s in xs) ; min([$F, $F]) ; xs[-1]
F       sum(xs[1:3])
F       sum([xs[j] * $F for j in range(N)]) ; max(abs(s - $F) for s in xs) ; sum(s * t for s, t in zip(xs, ys))
I       ks[$i] ; len(xs) ; len(log) ; sum(ks) ; sum(j * $I for j in range($I % 5) if j != 2) ; min(ks) ; ks.count($d)
X       sum(u[j] * v[j] for j in range(N)) ; sum(s for s in $V if s > 0) ; vectors[$I % 2][$i]
B       any(s > $F for s in xs) ; all(j < $I for j in ks) ; $I in ks ; not log
do      xs[$i] = $G ; ys[$i] += $G ; ks[$i] = $I % 50 ; grid[$i][$i] = $G ; ks.append($I % 9) ; log.append(len(log))
do      xs[0], xs[-1] = xs[-1], xs[0] ; @o = [$F * j for j in range(3)] ; xs = [(s + $F) % 3 for s in xs]
do      xs, ys = ys, xs
do      ks.append(n)\n@I = ks.pop() ; @o = grid[$i]\n@o[$i] -= $G ; @o = [0.0] * N\n@o[$i] = $F
do      vectors[n % 2][$i] = $E
do      @o = []\n@o.append($S) ; log += [$F] ; log.extend(($I, $F)) ; $v[:] = xs[:N] ; ks.append(ks.pop(0))
do      @o = xs[1:]
[draws from np.random]
F       $old.rand() ; $old.random() ; $old.randn() ; $old.normal($F, 2.0) ; $old.uniform(-1, $d) ; $old.exponential(0.5)
F       $old.standard_normal() ; $old.random_sample() ; $old.gamma(2.5) ; $old.beta(2, 3) ; $old.normal(scale=0.1)
I       $old.randint($d) ; $old.randint(-3, N) ; $old.randint(0, 2 ** 40) % 99 ; $old.poisson(3.0)
I       $old.binomial(9, 0.3)
X       $old.choice(N) ; $old.choice($V) ; $old.choice([-1, 1]) ; $old.choice(3, p=[0.2, 0.3, 0.5])
B       $old.rand() < 0.5
V       $old.rand(N) ; $old.randn(N) ; $old.normal(0, 1, N) ; $old.uniform(size=N)
old     np.random ; np.random ; np.random ; legacy
do      $v[$old.randint(N)] += $old.randn() ; $old.shuffle($v) ; @i, @i2 = $old.randint(0, N, 2) ; u += 0.1 * $V % 1
do      @o = $old.permutation(N) ; $old.rand() ; @o = $old.rand(2, 2)
[draws from a Generator]
F       $new.random() ; $new.normal() ; $new.standard_normal() ; $new.uniform(-2, $d) ; $new.normal($F, scale=0.5)
F       $new.exponential() ; $new.standard_exponential() ; $new.gamma(0.7, 2) ; $new.random(dtype=np.float32)
F       uniform()
F       $new.lognormal() ; $new.laplace()
X       $new.integers($d) ; $new.integers(-5, 5, endpoint=True) ; $new.integers(2 ** 40) % 99 ; $new.poisson(12.5)
X       $new.integers(100, dtype=$int) ; $new.choice($V) ; $new.binomial(40, 0.4) ; $new.geometric(0.3) ; $new.choice(N)
B       $new.random() < 0.4
V       $new.random(N) ; $new.normal(size=N) ; $new.standard_normal(N) ; $new.uniform(-1, 1, N) ; $new.normal($V, 1.0)
new     rng ; rng ; second
do      $v[$new.integers(N)] = $new.random() ; $new.shuffle($v) ; @i, @i2 = $new.integers(0, N, size=2) ; $v[:] = $U
do      @o = $new.permutation(N) ; @o = $new.integers(0, 2, (2, 3), dtype=np.uint8) ; $new.random()
[draws from random]
F       $own.random() ; $own.uniform(-1, $F) ; $own.gauss(0, 1) ; $own.expovariate(2.0) ; $own.choice(xs)
F       $own.normalvariate(0.0, 1.0)
I       $own.randint(1, 6) ; $own.randrange(N) ; $own.getrandbits(7) ; $own.choice((-1, 1)) ; $own.randrange(2, 20, 3)
B       $own.random() < 0.5
own     random ; random ; dice
do      $v[$own.randrange(N)] += $own.random() ; $own.shuffle(xs)
[statements for Python]
when    n % 3 == 2 ; n == $H ; n % 5 == 0 ; n >= $H ; n % 4 == 3 and $C
do      if $when:\n    $python ; if $when:\n    $python ; if $when:\n    $python\nelse:\n    $_ ; $python
python  print(n, $S) ; print(f'{n:3d} {$F:.17g} {k}') ; print('%d %r' % (n, $F)) ; x = foreign($G) ; scribble($v)
python  try:\n    y = $G / (n % 2)\nexcept ZeroDivisionError:\n    k += 1 ; try:\n    $_\nfinally:\n    m += 1
python  with np.errstate(all='ignore'):\n    $_ ; with contextlib.suppress(IndexError):\n    u[n] = $G
python  print(u.tolist())
python  k = len(str($F)) ; log.append(f'{x!r}') ; xs.sort() ; @o = {n, k % 5} == {1} ; cfg[f'key{n % 2}'] = $F
python  u = foreign(u[::-1]) ; print($draw) ; import math as @o ; @o = 'a' * (n % 3) ; x = float(repr($G))
""")

_LOOPS = _grammar(r"""
outer   for n in range(T): ; for n in range(T): ; for n in range(0, T, 1): ; for n, @R in enumerate(series):
outer   for n, (@R, @F) in enumerate(zip(series, values)): ; for n, @v in enumerate(table): ; while n < T - 1:
outer   for n, @F in zip(range(T), values): ; for @R in series: ; for @v in table: ; for @F in values:
outer   while n + 1 != T:
outer   for @I in range(T, 0, -1): ; for @I in range(-4, 3 * T - 4, 3): ; for @I in reversed(range(T)): ; while True:
outer   for @R in reversed(series): ; for @I, @F in enumerate(tuple(values), 1): ; for @i, @i2 in np.ndindex(3, 3):
outer   for @I, @F in enumerate(reversed(values), start=-2): ; for @P, @V in zip(counts, table[::-1]):
outer   for @P in counts:
outer   for @X in np.arange(T): ; for @R, @R2 in table[:, :2]: ; for @F in iter(values): ; for n in range(len(series)):
inner   for @i in range(N): ; for @i in range(N): ; for @i in range(1, N - 1): ; for @i in range(n % N): ; for @R in $V:
inner   for @i in range(N - 1, -1, -2): ; for @i in reversed(range(3)): ; for @i, @R in enumerate($v):
inner   for @v in $m[:3]:
inner   for @R, @R2 in zip($V, $v[1:]): ; for @F in xs: ; for @I in (1, -2, 5): ; for @X in (1, 2.5): ; for @V in $M.T:
inner   for @i, @i2 in np.ndindex(2, 2): ; for @i in order[:3]: ; for @I in range($I % 4, $I % 7): ; for @F in [$F, $F]:
inner   for @i in range(order[0]): ; for @F in reversed(xs): ; for @o in range(2):
inner   @I = 0\nwhile @I < 3 and $C:\n    @I += 1 ; @I = $I % 20\nwhile @I:\n    @I //= 2
inner   @F = 2.0\nwhile True:\n    @F *= 0.5\n    if @F < 0.2:\n        break
""")

# Python carries on after these.
_SURPRISES = _sections(r"""
[integers past 64 bits]
do      big = big * 8191 + n ; big *= -30011\nk = big % 97 ; big = big * 1000003 % (2 ** 61 - 1)
do      big <<= 13\nx = big % 5 / 3
do      k = (top - $H + n + 1) % 97 ; log.append(-top - 2 + $H - n) ; log.append(1 << 63 - $H + n if n > 1 else 0)
do      log.append(abs(-top - (n == $H))) ; log.append((-top - (n == $H)) // -1) ; log.append(-(-top - (n >= $H)))
do      log.append(int(1e18 * (1 + 9 * (n >= $H)))) ; log.append(3 ** (40 - $H + n))
do      k = square(3037000500 - $H + n) % 89
do      big, top = top % 2 ** 70, big + top ; log.append(round(2.0 ** (63 - $H + n))) ; ks[0] = ks[0] * 70001 + 1
do      log.append((2 ** 53 - $H + n) / 3) ; log.append(2 ** 53 - $H + n > 2.0 ** 53)
do      box.count = box.count * 65537 + 1
do      log.append(float(top - n) == top - n) ; log.append(math.factorial(max(0, 21 - $H + n)))
do      log.append($P < top + n - $H)
do      log.append(int(np.uint64(top) + np.uint64(n >= $H))) ; log.append(sum(top // $H for j in range(n)))
[overflow and special values]
do      p = p * p + $d ; c[$i] *= 127 ; p -= 100 ; log.append(np.int64(top) + (n - $H)) ; log.append(np.uint8(n) - $H)
do      log.append(np.int64(-top - 1) // np.int64(n - $H - 1)) ; log.append(abs(np.int8(-127 - (n == $H))))
do      log.append($P // $int(n != $H)) ; log.append($P % $int(n != $H)) ; log.append($R $div (n - $H))
do      log.append(1e308 * (1 + (n >= $H)) $op $F) ; log.append(np.float32(1e38) * (1 + 9 * (n >= $H)))
do      log.append(np.sqrt($H - n - 0.5)) ; log.append(np.log(abs($H - n))) ; log.append(5e-324 * ($H - n) / 2)
do      log.append(($H - n - 0.5) ** 0.5) ; log.append(2 ** ($H - n)) ; log.append($W / (n - $H))
do      @o = $odd if n >= $H else $F\nlog.append((min(@o, x), max(x, @o), max(@o, x), @o $cmp y, not @o))
do      @o = $odd if n >= $H else $F\nlog.append((@o % 2, 2 % (@o or 1), @o // 2, 3 // (@o or 1), abs(@o) ** 0.5))
do      @o = u.copy()\n@o[$i] = $odd if n >= $H else 1.0\nlog.append((@o.max() + 0, @o.argmin(), @o.sum(), max(@o)))
odd     math.nan ; math.inf ; -math.inf ; -0.0
[types that change]
do      if n == $H:\n    $change ; if n == $H:\n    $change ; if n >= $H:\n    $change ; if n % 3 == 2:\n    $change
do      zero += $X ; zero = zero + $R if n >= $H else zero + 1 ; x = $G if n < $H else $E ; log.append(mixed[n % 5] * 2)
do      mixed[n % 5] += mixed[(n + 1) % 5] ; zero = max(zero, $X) ; best = $F if best is None else min(best, $F)
change  x = $I % 9 ; x = $E ; y = np.float32($G) ; k = np.int64(k) ; m = $B ; r = $G ; p = $Q ; flag = $I
change  x = foreign(1)
change  u = u.astype(np.float32)\ny = float(u[0]) ; a = a.T\nr = a[0, 1] ; v = np.arange(N) * 1.5\nr = v[1]
change  u = u[::-1]
change  xs[1] = 2\nlog.append(xs[1] * 3) ; box.x = 1\nlog.append(box.x) ; pair = 1, 2\nlog.append(pair[0])
[aliases]
do      if n == $H:\n    v = u\nu[$i] += 1\nv[$i] *= 0.5 ; if n == $H:\n    v = u[::-1]\nu[:] = 0.5 * v + 1
do      if n == $H:\n    u = a[1]\nu[1] = $G\nx = float(a[1, 1])
do      if n == $H:\n    b = a.T\na[0] = b[1] * 0.5 + b[0] % 2
do      if n == $H:\n    other = box\nbox.x += 1\nother.x *= 0.5\nx = box.x % 5
do      if n == $H:\n    ys = xs\nxs[0] += 1\nys[0] *= 0.5\ny = xs[0] % 5
do      @o = twin[0]\nu[0] = $G\nlog.append(twin[0] - @o) ; twin[:] = u * 0.5 + 1 ; u += twin\nu %= 3
do      raw[0] ^= 1\nlog.append(u[0]) ; also.append(n)\nlog.append(len(log)) ; series[(n + 1) % T] = $G
do      values[-1] = $G
do      @o = a[0]\na[0] += 1\nu[:] = @o % 3 ; if n == $H:\n    values.pop()
do      if n == $H:\n    boxes[0] = box\nboxes[0].x += box.x % 2
[names that are rebound]
do      if n == $H:\n    poke('GAIN', $gain)\nx = scaled($G) % 5
do      if n == $H:\n    globals()['GAIN'] = $gain\nlog.append(GAIN * n)
do      if n == $H:\n    $replace\nlog.append(mix($F)) ; log.append(apply(mix, $F))\nif n == $H:\n    $replace
do      if n == $H:\n    $method\nlog.append(box.energy() + box.limit)
do      if n == $H:\n    poke('abs', square)\nlog.append(abs($F)) ; if n == $H:\n    poke('cos', math.sin)\ny = cos($F)
do      if n == $H:\n    np.random.seed(n)\ny = np.random.randn()
do      if n == $H:\n    rng = np.random.default_rng(n)\ny = rng.random()
do      if n == $H:\n    rng.bit_generator.state = type(rng.bit_generator)(5).state\nlog.append(rng.integers(9))
do      if n == $H:\n    setattr(box, 'data', v * 2)\nbox.data[$i] += 1
do      if n == $H:\n    cfg.update(dt=3)\nlog.append(cfg['dt'] * n)
do      if n == $H:\n    counter.__closure__[0].cell_contents = 0.5\nlog.append(counter())
do      if n == $H:\n    xs.insert(0, 1)\nlog.append(xs[0] + xs[-1])
gain    0.25 ; 3 ; np.float32(0.1)
replace poke('mix', square) ; globals()['mix'] = lambda s, t=0, gain=0: s + 1 ; mix.__defaults__ = (4,)
replace mix.__kwdefaults__['gain'] = 7 ; mix.__code__ = (lambda s, t=0, *, gain=0: s - t).__code__
method  Box.energy = lambda self, scale=0: -self.x ; box.energy = lambda: 1 ; Box.limit = 2 ; box.limit = -1.0
""")

# These raise at turn `$H`. A `$bad` is a number until then.
_ERRORS = _grammar(r"""
do      x = $G + $bad % 3 ; log.append($draw + $bad) ; $v[$i], y = $draw, float($bad) % 3
do      $v[$i] += put(u, 0, $G) + $bad % 2
do      y = risky(n, $v) ; y = $draw + risky(n, $v) ; log.append(descend(n, $v, 3)) ; x = Worker().attempt(n, $v)
do      y = apply(lambda s: s + $bad, $draw) % 3 ; log.append(sum($draw + $bad for j in range(2)))
do      if $bad > 1:\n    k += 1
do      log.append([$bad * j for j in range(2)]) ; log.append(mix($draw, gain=$bad)) ; u[0] = y = float($bad) % 2
do      $wrong ; $wrong ; $wrong ; $wrong ; $wrong ; $wrong ; $wrong ; careless(n, $v)
bad     1 / (n - $H) ; $d // (n - $H) ; $d % ($H - n) ; 1.5 / (n - $H) ; 2.5 % (n - $H) ; divmod(1.0, n - $H)[0]
bad     abs(1j / (n - $H)) ; float(n - $H) ** -1 ; 1 << $H - n - 1 ; 10.0 ** (300 + 9 * (n == $H)) % 7
bad     u[N - $H + n if n > 1 and n + N > $H else 0] ; u[-N - (n == $H)] ; a[0, N * (n == $H)] ; a[N * (n == $H)][1]
bad     xs[99 * (n == $H)] ; (1, 2)[2 * (n == $H)] ; u[order[0] + N * (n == $H)] ; u[1.0 if n == $H else 1]
bad     math.sqrt($H - n - 1) ; math.log($H - n) ; math.acos(1 + (n == $H)) ; math.exp(710 * (n == $H))
bad     math.sin(1e308 * (1 + (n == $H))) ; math.pow($H - n - 1, 0.5) ; math.fmod(1, n - $H) ; math.isqrt($H - n - 1)
bad     int($odd if n == $H else 1.5) ; round($odd if n == $H else 2.5) ; math.floor(np.float64(1) / (n - $H))
bad     int(np.float32(n - $H) / (n - $H)) ; float(2 ** (1024 * (n == $H))) ; np.int8(5) + (128 - $H + n)
bad     np.uint8(3) * ($H - n - 1) ; np.uint32($H - n - 1) ; np.int64(1) * (top - $H + n + 1)
bad     np.int32(2) ** ($H - n - 1)
bad     u[:$H - n].max() + 0 ; u[:$H - n].argmin() ; u[n == $H:] @ v ; (u[int(n == $H):] + v)[0] ; max(xs[:$H - n])
bad     len(range(0, 5, $H - n)) ; len(u[::$H - n]) ; np.zeros($H - n - 1).size ; cfg['lost' if n == $H else 'dt']
bad     (None if n == $H else 1.0) + 1 ; rng.normal(0, $H - n - 1) ; rng.integers($H - n) ; np.random.randint(n, $H)
bad     random.randrange($H - n) ; (box.lost if n == $H else box.x) ; (lost if n == $H else 1)
bad     int(bool(u[:1 + (n == $H)]))
odd     math.nan ; math.inf ; -math.inf
wrong   assert n != $H ; assert n < $H, f'turn {n}' ; assert n < $H, (n, 'late')
wrong   if n == $H:\n    raise ValueError('late', n)
wrong   u[N * (n == $H)] = $draw ; a[1, -1 - N * (n == $H)] += $draw ; u[0], u[N * (n == $H)] = $draw, 2.0
wrong   tiny[0] = 128 - $H + n ; tiny[1] = $odd if n == $H else 1.5 ; tiny += 128 - $H + n
wrong   tiny[2] = np.int64(128 - $H + n)
wrong   u[:2] = v[:2 + (n == $H)] ; u[int(n == $H):] += v ; tiny += 0.5 if n == $H else 1
wrong   u[0] = 1j if n == $H else 1.0
wrong   (fixed if n == $H else u)[0] = $draw ; if n == $H:\n    u.flags.writeable = False\nu[1] += 1
wrong   xs[99 * (n == $H)] = 1.0
wrong   if n > $H:\n    @o = 1.0\nif n >= $H:\n    log.append(@o)
wrong   if n == 0:\n    @o = 0\n@o += 1\nif n == $H - 1:\n    del @o
wrong   @o, @o2 = u[:2 + (n == $H)] ; @o, @o2 = (1, 2, 3) if n == $H else (1, 2) ; if n == $H:\n    mix(1.0, 2.0, 3.0)
wrong   if n == $H:\n    xs.clear()\nlog.append(xs[0]) ; if n == $H:\n    del box.x\nlog.append(box.x)
wrong   if n == $H:\n    u = u[:1]\nu[1] = $draw ; if n == $H:\n    a = a[0]\na[0, 1] = $draw
wrong   if n == $H:\n    pair[0] = 1.0
""")

# Each is defined only if the script names it, and may name those before it.
_HELPERS = {
    "mix": "def mix(s, t=0.5, *, gain=2):\n    if s $cmp t:\n        return $F\n    s = $F\n    return s * gain - t",
    "square": "square = lambda s: s * s",
    "apply": "def apply(function, s):\n    return function(s) + 1",
    "clamp": "def clamp(s, low, high):\n    return low if s < low else high if s > high else s",
    "scaled": "def scaled(s, t=1.0):\n    return GAIN * s + $F",
    "horner": "def horner(s, terms):\n    t = 0.0\n    for term in terms:\n        t = t * s + term\n    return t",
    "total": "def total(s, *rest):\n    return s + rest[0] * len(rest)",
    "both": "def both(s, j):\n    t = s * 0.5\n    return $F, j + 1",
    "maybe": "def maybe(s):\n    if s > 0:\n        return s",
    "fib": "def fib(j):\n    return j if j < 2 else fib(j - 1) + fib(j - 2)",
    "gcd": "def gcd(s, t):\n    if t == 0:\n        return s\n    return gcd(t, s % t)",
    "is_even": """\
def is_even(j):
    return j == 0 or is_odd(j - 1)
def is_odd(j):
    return j != 0 and is_even(j - 1)""",
    "steps": """\
def steps(j):
    count = 0
    while j > 1:
        j = 3 * j + 1 if j % 2 else j // 2
        count += 1
    return count""",
    "inner": "def inner(s, t):\n    out = 0\n    for j in range(len(s)):\n        out += s[j] * t[j]\n    return out",
    "first_above": """\
def first_above(data, s):
    for j, t in enumerate(data):
        if t > s:
            return j
    return -1""",
    "row_of": "def row_of(data, j):\n    return data[j]",
    "doubled": "def doubled(data):\n    out = data.copy()\n    out *= 2\n    return out",
    "put": "def put(data, j, s):\n    t = float(data[j])\n    data[j] = s\n    return t",
    "swap": "def swap(data, i, j):\n    data[i], data[j] = data[j], data[i]",
    "shifted": "def shifted(data):\n    data[0] += 1\n    return data",
    "relax": "def relax(data, j):\n    data[j] = 0.5 * (data[j] + data[0])",
    "note": "def note(items, s):\n    items.append(s)",
    "noisy": "def noisy(s):\n    return s + 0.1 * $draw",
    "chatty": "def chatty(j, s):\n    if j % 4 == 3:\n        print('at', j, s)\n    return s * 0.5",
    "tick": "def tick():\n    global calls\n    calls += 1\n    return calls",
    "amplify": "def amplify():\n    global GAIN\n    GAIN = GAIN * 1.5 % 4\n    return GAIN",
    "counter": """\
def counting(count):
    def counter():
        nonlocal count
        count += 2
        return count
    return counter
counter = counting(1)""",
    "fill": """\
def fill(data, low, high, s):
    if high - low == 1:
        data[low] = data[low] * 0.5 + s
        return
    middle = (low + high) // 2
    fill(data, low, middle, s)
    fill(data, middle, high, -s)""",
    "sort": """\
def sort(data, low, high):
    if low < high:
        i = low
        for j in range(low, high):
            if data[j] < data[high]:
                swap(data, i, j)
                i += 1
        swap(data, i, high)
        sort(data, low, i - 1)
        sort(data, i + 1, high)""",
    "risky": """\
def risky(n, data):
    data[0] += 1
    s = $draw
    log.append(s)
    t = $bad
    return s + t % 2""",
    "careless": "def careless(n, data):\n    data[1] -= $draw\n    tick()\n    s = $bad\n    data[2] = s % 3",
    "descend": """\
def descend(n, data, depth):
    data[depth % 3] += $draw
    if depth == 0:
        return $bad
    s = descend(n, data, depth - 1)
    data[0] *= 0.5
    return s + depth""",
    "Worker": """\
class Worker:
    def attempt(self, n, data):
        for j in range(3):
            data[j] += $draw
            s = $bad if j == 1 else 0.5
        return s""",
    "Slim": "class Slim:\n    __slots__ = ('x',)\n    def __init__(self, s):\n        self.x = s",
    "Par": "Par = collections.namedtuple('Par', 'rate size data')",
    "Box": """\
class Box:
    limit = 4.0
    def __init__(self, s, data):
        self.x, self.count, self.data, self.inner = s, 0, data, Slim(0.25)
    def energy(self, scale=0.5):
        s, t = self.x, scale
        return scale * self.x ** 2 + $F
    def push(self, s):
        self.count += 1
        self.x = (self.x + s) % self.limit
        return self.energy()
    @property
    def double(self):
        return 2 * self.x
    @staticmethod
    def half(s):
        return s / 2""",
}
_HELPER_LEAVES = _grammar("F s ; t ; $float\nI $d\nR 0.75")

# A variable's first value may name those before it, and so be an alias.
_VARIABLES = _grammar(r"""
n       -1
k       $d ; 40 ; 0
m       -$d ; $d
x       $float
y       $float ; 0.7
z       0.3 + 0.4j ; 0j
flag    True ; False
p       $int($d) ; $int(100) ; np.iinfo($int).max - $int(3)
q       $other($d) ; $other(127)
r       $real($float)
w       $complex(0.5 - 1j)
zero    0
best    None
big     1 ; 7 ; -3
top     2 ** 63 - 1
calls   0
GAIN    1.5
spot    1, 2
a       make($seed, $real, (N, N), $layout)
b       make($seed, $real, (N, N), $layout) ; make($seed, $real, (N, N)) ; make($seed, $real, (N, N)) ; a ; a.T
u       make($seed, $real, N, $layout) ; make($seed, $real, N) ; make($seed, $real, N) ; make($seed, $real, N) ; a[1]
v       make($seed, $real, N, $layout) ; make($seed, $real, N) ; make($seed, $real, N) ; u ; u[::-1] ; a[:, 1]
twin    u ; u[::-1] ; u[:]
raw     u[:1].view(f'u{u.itemsize}')
h       make($seed, np.float32, N, $layout)
fixed   make($seed, $real, N, 'read-only') ; np.broadcast_to($real(1.5), N)
cube    make($seed, $real, (N, 2, N), $layout)
g       make($seed, $int, (N, N), $layout)
c       make($seed, $int, N, $layout) ; make($seed, $int, N) ; g[0]
e       make($seed, $other, N, $layout)
tiny    np.zeros(3, np.int8)
zs      make($seed, $complex, N, $layout)
mask    make($seed, bool, N, $layout)
order   np.random.default_rng($seed).permutation(N)
series  make($seed, $real, T, $layout)
counts  make($seed, $int, T, $layout)
table   make($seed, $real, (T, N), $layout)
values  make($seed, float, T).tolist()
trace   np.zeros(T)
log     []
also    log
xs      make($seed, float, N).tolist()
ys      make($seed, float, N).tolist() ; [0.0] * N ; xs
ks      list(range(N))
grid    make($seed, float, (N, N)).tolist() ; [[0.5] * N] * N
mixed   [1, 2.5, True, np.float32(0.1), np.int16(3)] ; [1, 2, 3, 4, 0.5] ; [0.5, 1.5, 2.5, np.float64(1), 2.0]
vectors [u, v] ; (u, u * 2)
pair    1.5, 2
cfg     {'dt': 0.1, 'steps': 3, 'data': v}
par     Par(0.3, 4, u)
box     Box($float, u) ; Box($float, make($seed, $real, N))
other   Box(1.25, v) ; Box(0.5, u) ; box
boxes   [Box(0.1, u), other]
slim    Slim(1.5)
space   types.SimpleNamespace(x=0.5)
rng     np.random.default_rng($seed) ; np.random.Generator(np.random.$bits($seed))
second  np.random.Generator(np.random.$bits($seed)) ; rng ; np.random.Generator(rng.bit_generator)
uniform rng.random ; np.random.rand
legacy  np.random.RandomState($seed)
dice    random.Random($seed)
""")
_ALWAYS_GLOBAL = "calls", "GAIN"

# One of these comes between two calls of the hot function, whose guards must notice.
_BETWEEN_CALLS = _grammar(r"""
x       x = 2 ; x = np.float32(0.5) ; x = np.float64(0.5)
k       k = np.int64(3) ; k = True ; k = 2 ** 64 + 1
r       r = 0.5 * np.float32(3) ; r = np.float64(2)
p       p = np.int16(5)
u       u = u.astype(np.float32) ; u = u.astype(np.float64)[::-1] ; u = np.repeat(u, 2)[::2] ; u = u.astype('>f8')
v       v = u ; v = u[::-1]
a       a = a.T ; a = np.asfortranarray(a, np.float32)
b       b = a
c       c = c.astype(np.int64)
xs      xs[0] = 1
box     box = Box(2, v)
rng     rng = np.random.Generator(np.random.$bits(1))
GAIN    GAIN = 2
mix     mix = lambda s, t=1.0, gain=1: s - t
log     log = list(log)
T       T -= 2
""")

_INTEGERS = "int8", "int16", "int32", "int32", "int64", "int64", "int64", "uint8", "uint16", "uint32", "uint64"
_PLACES = "module", "module", "module", "function", "function", "function", "method", "closure", "no loop"
_NAME = re.compile(r"(?<![\w.'!%])[A-Za-z_]\w*\b(?!=)")


def _indented(text: str, levels: int = 1) -> str:
    return textwrap.indent(text, "    " * levels)


def _names(text: str) -> set[str]:
    return set(_NAME.findall(text))


def _rebound(text: str) -> set[str]:
    nodes = ast.walk(ast.parse(text))
    return {node.id for node in nodes if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load)}


class _Writer:
    def __init__(self, seed: int) -> None:
        self.seed, self.random = seed, random.Random(seed)
        pick = self.random.choice
        self.place, self.side = pick(_PLACES), pick((3, 3, 3, 4, 4, 5, 8, 9, 12, 17))
        self.turns = self.random.randint(6, 12 if self.place == "no loop" or self.side > 9 else 40)
        self.features = self.random.sample(list(_FEATURES.values()), pick((1, 2, 2, 3, 3, 4)))
        self.words = {
            "int": [f"np.{pick(_INTEGERS)}"],
            "other": [f"np.{pick(_INTEGERS)}"],
            "real": [pick(("np.float64", "np.float64", "np.float32"))],
            "complex": [pick(("np.complex128", "np.complex128", "np.complex64"))],
            "seed": [str(number) for number in range(100)],
        }
        self.loops_left = 0 if self.place == "no loop" else pick((0, 0, 1, 1, 2))
        self.lines_left = self.random.randint(4, 10)
        self.temporaries: list[str] = []
        self.hazard: Grammar = {}

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def template(self, symbol: str, scope: Grammar, depth: int) -> str:
        """A feature's, more often than not. At depth 0 it is a leaf, and a variable in scope is preferred."""
        pick = self.random.choice
        for rules in (self.words, _SMALL):
            if symbol in rules:
                return pick(rules[symbol])
        if len(symbol) > 1 and symbol != "do":
            return pick(next(rules[symbol] for rules in (self.hazard, *self.features, _LEAVES) if symbol in rules))
        if depth > 0:
            offers = [rules[symbol] for rules in self.features if symbol in rules]
            if offers and self.chance(0.55):
                return pick(pick(offers))
            if symbol in _CORE and (symbol in ("do", "C", "X", "S") or self.chance(0.6)):
                return pick(_CORE[symbol])
        return pick(scope[symbol] if symbol in scope and self.chance(0.5) else _LEAVES[symbol])

    def expanded(self, template: str, scope: Grammar, depth: int) -> str:
        def replacement(match: re.Match[str]) -> str:
            symbol = match[1]
            if symbol == "_":
                return match[0]
            chosen = self.template(symbol, scope, depth)
            is_free = symbol in _SMALL or re.fullmatch(r"\$\w", chosen)
            text = self.expanded(chosen, scope, depth if is_free else depth - 1)
            return f"({text})" if len(symbol) == 1 or symbol in ("bad", "float") else text

        return re.sub(r"\$(\w+)", replacement, template)

    def named(self, template: str) -> tuple[str, Grammar]:
        """With a name for each new variable, and those names by the symbols that they can stand for."""
        new: Grammar = {}
        for mark in sorted(set(re.findall(r"@[A-Za-z]\d?", template)), reverse=True):
            name = f"t{len(self.temporaries)}"
            self.temporaries.append(name)
            template = template.replace(mark, name)
            for symbol in {"i": "iX", "v": "vV", "m": "mM", "o": ""}.get(mark[1], mark[1]):
                new.setdefault(symbol, []).append(name)
        return template, new

    def statement(self, template: str, scope: Grammar, level: int, loops: int) -> str:
        """Its new variables are in scope in its own blocks, or if it has none, in the statements that follow it."""
        while match := re.search(r"^( *)\$(python|change|wrong|replace|method)$", template, re.M):
            inner = textwrap.indent(self.template(match[2], scope, 0), match[1])
            template = template[: match.start()] + inner + template[match.end() :]
        template, new = self.named(template)
        text = self.expanded(template, scope, self.random.choice((1, 2, 2, 2, 3)))
        self.lines_left -= text.count("\n") + 1 - text.count("$_")
        wider = {symbol: scope.get(symbol, []) + new.get(symbol, []) for symbol in (*scope, *new)}
        if "$_" not in text:
            scope.update(wider)

        def block(match: re.Match[str]) -> str:
            body = self.block(dict(wider), level + 1, loops, self.random.choice((1, 1, 2, 3)))
            return textwrap.indent("\n".join(body), match[1])

        return re.sub(r"^( *)\$_$", block, text, flags=re.M)

    def block(self, scope: Grammar, level: int, loops: int, most: int) -> list[str]:
        statements: list[str] = []
        while not statements or (len(statements) < most and self.lines_left > 0):
            if self.loops_left and self.lines_left > 1 and (loops < 2 or self.side < 6) and self.chance(0.3):
                self.loops_left -= 1
                header = self.random.choice(_LOOPS["inner"])
                ending = "\nelse:\n    k += 1" * self.chance(0.2)
                statements.append(self.statement(f"{header}\n    $_{ending}", scope, level, loops + 1))
            elif self.chance(0.2 if loops > 1 else 0.06):
                statements.append(self.statement(self.jump(loops), scope, level, loops))
            else:
                template = self.template("do", scope, 1)
                if "$_" not in template or (level < 3 and self.lines_left > 1):
                    statements.append(self.statement(template, scope, level, loops))
        return statements

    def jump(self, loops: int) -> str:
        """The outermost loop is left only late."""
        jumps = ["if $C:\n    continue", "if $C:\n    break"] * 2 if loops > 1 else []
        jumps += ["if n % 3 == 1 and $C:\n    continue", "if n > $H and $C:\n    break"] * (loops == 1)
        jumps += ["if n > $H and $C:\n    return $S, k"] * (self.place != "module")
        return self.random.choice(jumps)

    def hazards(self, scope: Grammar) -> list[str]:
        found = []
        for _ in range(self.random.choice((0, 0, 0, 1, 1, 2))):
            self.hazard = self.random.choice(list(_SURPRISES.values()))
            found.append(self.statement(self.random.choice(self.hazard["do"]), dict(scope), 1, 1))
        self.hazard = _ERRORS
        if self.chance(0.23):
            template = self.random.choice(_ERRORS["do"])
            if self.chance(0.12):
                template = f"try:\n{_indented(template)}\nexcept Exception as caught:\n    print(repr(caught))"
            found.append(self.statement(template, dict(scope), 1, 1))
        return found

    def nest(self) -> tuple[str, list[str]]:
        """The loop, or the body of the function that has none, and the new variables that every turn binds."""
        header, scope = self.named("" if self.place == "no loop" else self.random.choice(_LOOPS["outer"]))
        self.turns = 9 if "ndindex" in header else self.turns
        self.words["H"] = [str(self.random.randint(4, self.turns - 1))]
        hazards = self.hazards(scope)
        self.lines_left = max(self.lines_left, 3)
        body = self.block(scope, 1, int(bool(header)), 14)
        for hazard in hazards:
            body.insert(self.random.randint(0, len(body)), hazard)
        # A wrong last bit in a variable could otherwise fade before the end.
        changed = _rebound("\n".join(body))
        reals = [name for symbol in "IFRP" for name in scope.get(symbol, [])] + list("kmxyrp")
        if reals := [name for name in reals if name in changed][:3]:
            body.append(f"trace[n] += {' + '.join(f'float({name})' for name in reals)}")
        if header and "n" not in _rebound(f"{header} pass"):
            body[:0] = ["n += 1"] + ["if n >= T:\n    break"] * (header == "while True:")
        text = "\n".join(body)
        if header:
            text = f"{header}\n{_indented(text)}" + "\nelse:\n    m -= 1" * self.chance(0.15)
        return ast.unparse(ast.parse(text)), sorted({name for names in scope.values() for name in names})

    def spread(self, text: str) -> str:
        """With a few expressions over several lines, since a traceback names the line of the operation."""

        def lines(match: re.Match[str]) -> str:
            if not self.chance(0.1):
                return match[0]
            broken = re.sub(r" (?=[-+*/%] )", f"\n{match[1]}    ", match[3])
            return f"{match[1]}{match[2]}({broken})"

        return re.sub(r"^( *)(\w+ [-+]?= |log\.append)([^='\n]* [-+*/%] [^='\n]*)$", lines, text, flags=re.M)

    def placed(self) -> tuple[str, str]:
        """The definitions that hold the nest, and the statements that run it."""
        nest, bound = self.nest()
        nest, used = self.spread(nest), _names(nest)
        nudge = "def nudge(s):\n    {} x\n    x = (x + s) % 3\n    return x\n" if "nudge" in used else ""
        if self.place != "no loop":
            nest = nest.replace("\n", HOT + "\n", 1)
        if self.place == "module":
            return nudge.format("global"), nest
        variables = [name for name in ("N", "T", *_VARIABLES) if name in used and name not in _ALWAYS_GLOBAL]
        share = self.random.choice((1, 1, 0.7, 0.3))
        own = [name for name in variables if name == "n" or self.chance(share)]
        changed = _rebound(nest)
        shared = [name for name in variables if name in changed and name not in own]
        start = f"global {', '.join(shared)}\n" * bool(shared)
        if self.place == "no loop":
            own = ["n", *(name for name in own if name != "n" and not (nudge and name == "x"))]
            start += "global x\n" * bool(nudge and "x" in changed and "x" not in shared)
            result = ", ".join([*(name for name in own if name in changed), *bound]) or "None"
            body = _indented(f"{start}{nest}\nreturn {result}")
            calls = [f"results.append(run({', '.join([str(turn), *own[1:]])}))" for turn in range(self.turns)]
            calls.insert(self.random.randint(4, self.turns), self.between_calls(used - {"T"}) * self.chance(0.4))
            return f"{nudge.format('global')}def run({', '.join(own)}):{HOT}\n{body}\n", "\n".join(filter(None, calls))
        start += nudge.format("nonlocal" if "x" in own else "global")
        arguments, kept = ", ".join(own), [name for name in own if name in changed]
        end = "".join(f"\nwith contextlib.suppress(NameError):\n    kept['{t}'] = {t}" for t in self.temporaries)
        end += f"\nreturn {', '.join(kept) or 'None'}"
        if self.place == "function":
            definition, call = f"def run({arguments}):\n{_indented(start + nest + end)}\n", f"run({arguments})"
        elif self.place == "closure":
            start = f"nonlocal {', '.join(kept)}\n" * bool(kept) + start
            definition = (
                f"def build({arguments}):\n    def run():\n{_indented(start + nest + end, 2)}\n    return run\n"
            )
            call = f"build({arguments})()"
        else:
            held = [name for name in own if name not in ("n", "x") and self.chance(0.7)]
            body = _NAME.sub(lambda match: "self." * (match[0] in held) + match[0], nest + end)
            passed = [name for name in own if name not in held]
            definition = f"class Model:\n    def run({', '.join(['self', *passed])}):\n{_indented(start + body, 2)}\n"
            setting = "".join(f"model.{name} = {name}\n" for name in held)
            call = f"model = Model()\n{setting}model.run({', '.join(passed)})"
        *before, last = call.split("\n")
        main = "\n".join([*before, f"results.append({last})"])
        if self.chance(0.3):
            main = "\n".join(filter(None, (main, self.between_calls(used), "n = -1", main)))
        return definition, main

    def between_calls(self, used: set[str]) -> str:
        changes = [change for name, changes in _BETWEEN_CALLS.items() if name in used for change in changes]
        return self.expanded(self.random.choice(changes), {}, 0) if changes else ""

    def helper(self, name: str) -> str:
        """Its floats are made of its own arguments."""
        features, words = self.features, self.words
        text = self.expanded(_HELPERS[name].replace("$F", "{F}"), {}, 1)
        self.features, self.words = [], words | _HELPER_LEAVES
        while "{F}" in text:
            text = text.replace("{F}", f"({self.expanded(self.random.choice(_CORE['F']), {}, 0)})", 1)
        self.features, self.words = features, words
        return ast.unparse(ast.parse(text)).replace("\n\n", "\n")

    def script(self) -> str:
        definitions, main = self.placed()
        if self.chance(0.02):
            main = f"with np.errstate(all='raise'):\n{_indented(main)}"
        needed, written = _names(definitions + main), {}
        while missing := [name for name in (*_HELPERS, *_VARIABLES) if name in needed and name not in written]:
            for name in missing:
                if name in _HELPERS:
                    written[name] = self.helper(name)
                else:
                    value = self.expanded(self.random.choice(_VARIABLES[name]), {}, 0)
                    written[name] = f"{name} = {ast.unparse(ast.parse(value))}"
                needed |= _names(written[name])
        return "".join(
            [
                _PRELUDE.format(tools=_TOOLS, seed=self.seed % 2**32),
                f"N, T, results, kept = {self.side}, {self.turns}, [], {{}}\n",
                *(written[name] + "\n" for name in (*_HELPERS, *_VARIABLES) if name in written),
                definitions,
                f"try:\n{_indented(main)}\nexcept Exception as error:\n    report(error)\nelse:\n    report(None)\n",
            ]
        )


def script_of(seed: int) -> str:
    return _Writer(seed).script()
