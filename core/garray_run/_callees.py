"""The list of operators and functions that touch only their arguments, when those are of builtin or NumPy types.

Any other callee is taken to read and write every array. An entry of a table is a name, and after a slash the most
arguments that may be given by place: the next one is written to, or is a callback.
"""

from __future__ import annotations

import builtins
import operator
import sys
from collections.abc import Callable, Iterator
from types import BuiltinFunctionType, FunctionType
from typing import Any

KEEPS, LOOKS, VIEWS, SCALARS, PRINTS, TIMES, READS = range(7)
"""What a callee does with its arguments:

KEEPS    holds on to them, or asks their types, whatever they are
LOOKS    looks at containers, but not at their items or at an array's elements
VIEWS    makes a view of an array, or asks about its layout
SCALARS  takes no arrays
PRINTS   is `print`
TIMES    is a clock, which must not be read while the work that it times is pending
READS    reads arrays, and writes none but an `out=` or, if it `writes`, the first
"""
NUMPY_ONLY, ON_GPU, FUSES = range(3)
"""Where the engine does it: nowhere; on a device that has its own memory, to keep the arrays there; or anywhere."""
LARGEST, BROADCAST, PRODUCT, OUTER, SHAPE, DRAW, INDEXED = range(7)
"""How its work is measured."""


_IMPURE = (
    "numpy.random.", "time.", "builtins.print", "builtins.id", "builtins.map", "dict.pop", "list.append", "list.pop",
    "list.reverse", "list.clear", "list.extend",
)  # fmt: skip


_DEAR = (
    ".randint", ".integers", ".choice", ".sum", ".mean", ".max", ".min", ".any", ".all", ".norm", ".cross", ".clip",
    ".roll",
)  # fmt: skip


class Callee:
    """`cost` is about the nanoseconds that NumPy takes for an element of eight bytes."""

    def __init__(
        self, name: str, kind: int = READS, most: int = 99, cost: float = 0.0, engine: int = NUMPY_ONLY,
        measure: int = LARGEST, writes: bool = False,
    ) -> None:  # fmt: skip
        self.name, self.kind, self.most, self.writes = name, kind, most, writes
        self.cost, self.engine, self.measure = cost, engine, measure
        self.is_pure = not name.startswith(_IMPURE)
        """Whether the same arguments give the same result, and nothing changes but an array that it writes."""
        is_dear = name.endswith(_DEAR)
        self.overhead = (2000.0 if is_dear else 500.0) if name.startswith(("numpy", "scipy")) else 80.0
        """The nanoseconds that a call takes, beyond its work."""
        self.has_weights = name.startswith(("scipy.ndimage.", "scipy.signal."))
        self.is_power = name.endswith(("pow", ".power"))
        self.function: Any = None
        """What it names. A method takes its object first."""
        self.ours: Any = None
        """The engine keeps its counterpart here."""


CHEAP = 0.7
_FUSED_UFUNCS = {
    CHEAP: "add subtract multiply negative positive absolute fabs square sign conjugate maximum minimum fmax fmin "
    "floor ceil trunc rint greater greater_equal less less_equal equal not_equal logical_and logical_or logical_not "
    "logical_xor bitwise_and bitwise_or bitwise_xor invert left_shift right_shift isnan isinf isfinite heaviside "
    "deg2rad rad2deg radians degrees",
    1.2: "divide truediv sqrt reciprocal",
    2.5: "exp exp2 expm1 log log2 log10 log1p tanh",
    8.0: "floor_divide floordiv power pow float_power hypot sin cos tan arcsin arccos arctan arctan2 sinh cosh arcsinh "
    "arccosh arctanh cbrt logaddexp logaddexp2",
    12.0: "remainder mod fmod",
}
_COST_OF = {name: cost for cost, names in _FUSED_UFUNCS.items() for name in names.split()}
_FUSED_SPECIAL = (
    "erf erfc erfinv expit logit ndtr ndtri log_ndtr gamma gammainc gammaincc betainc xlogy xlog1py entr rel_entr "
    "i0 i1 i0e i1e"
)

_REDUCTIONS = "sum/2 mean/2 max/2 min/2 any/2 all/2 argmax/2 argmin/2"
_TABLES: dict[str, list[tuple[str, dict[str, Any]]]] = {
    "numpy": [
        ("where/3 clip/3", {"cost": 1.5, "engine": FUSES, "measure": BROADCAST}),
        (f"{_REDUCTIONS} amax/2 amin/2 count_nonzero/2", {"cost": CHEAP, "engine": FUSES}),
        ("roll/3 copy/1 array/2 zeros_like/2 ones_like/2 full_like/3 empty_like/2 diff/3 round/2 around/2",
         {"cost": CHEAP, "engine": FUSES}),
        ("std/2 var/2 select/3 gradient/9 angle/2 sinc/1 cross/2", {"cost": 3.0, "engine": FUSES}),
        ("zeros/3 ones/3 empty/3 full/3", {"cost": 0.3, "engine": FUSES, "measure": SHAPE}),
        ("outer/2", {"cost": 1.0, "engine": FUSES, "measure": OUTER}),
        ("meshgrid/9", {"cost": 1.0, "engine": ON_GPU, "measure": OUTER}),
        ("concatenate/2 stack/2 hstack/1 vstack/1 column_stack/1 dstack/1 pad/3 tile/2 repeat/3 tril/2 triu/2 cumsum/2",
         {"cost": 1.0, "engine": ON_GPU}),
        ("dot/2 tensordot/3 inner/2 vdot/2 einsum/9", {"cost": 1.0, "engine": ON_GPU, "measure": PRODUCT}),
        ("sort/3", {"cost": 8.0, "engine": ON_GPU}),
        ("shape/1 ndim/1 size/2 transpose/2 swapaxes/3 moveaxis/3 squeeze/2 expand_dims/2 broadcast_to/2 flip/2 "
         "fliplr/1 flipud/1 rot90/3 real/1 imag/1 diagonal/4 atleast_1d/1 atleast_2d/1 atleast_3d/1 asarray/1 "
         "asanyarray/1 split/3 array_split/3 hsplit/2 vsplit/2 iscomplexobj/1 isrealobj/1 isscalar/1 ravel/1 reshape/2",
         {"kind": VIEWS}),
        ("arange/4 linspace/4 eye/4 identity/2 indices/2 diag/2 trace/4 prod/2 cumprod/2 median/2 percentile/3 "
         "quantile/3 average/3 ptp/2 nansum/2 nanmean/2 nanmax/2 nanmin/2 nanstd/2 argsort/3 argwhere/1 nonzero/1 "
         "flatnonzero/1 unique/1 bincount/3 histogram/3 searchsorted/3 digitize/3 interp/3 take/3 take_along_axis/3 "
         "append/3 delete/3 insert/4 kron/2 convolve/3 correlate/3 isclose/4 allclose/4 array_equal/2 isin/2 "
         "ascontiguousarray/2 nan_to_num/1 trapezoid/4 ix_/9 unravel_index/2 ravel_multi_index/2 polyval/2 cov/2", {}),
        ("copyto/2 fill_diagonal/2 putmask/3 place/3 put/3", {"writes": True}),
    ],
    "numpy.ndarray": [
        (_REDUCTIONS, {"cost": CHEAP, "engine": FUSES}),
        ("copy/2 astype/2 flatten/1 conj/1 conjugate/1 clip/3 round/2", {"cost": CHEAP, "engine": FUSES}),
        ("std/2 var/2", {"cost": 3.0, "engine": FUSES}),
        ("fill/2", {"cost": 0.3, "engine": FUSES, "writes": True}),
        ("cumsum/2 repeat/3", {"cost": 1.0, "engine": ON_GPU}),
        ("dot/2", {"cost": 1.0, "engine": ON_GPU, "measure": PRODUCT}),
        ("transpose/65 swapaxes/3 squeeze/2 diagonal/4 ravel/1 reshape/65", {"kind": VIEWS}),
        ("item/65 tolist/1 tobytes/1 nonzero/1 argsort/3 prod/2 trace/4 take/3 searchsorted/3", {}),
        ("sort/2", {"writes": True}),
    ],
    "numpy.linalg": [
        ("norm/4", {"cost": 1.5, "engine": FUSES}),
        ("solve/2 inv/1 det/1 slogdet/1 cholesky/1 eigh/2 eigvalsh/2 eig/1 eigvals/1 svd/3 qr/2 lstsq/3 pinv/2", {}),
    ],
    "numpy.fft": [
        ("fft/4 ifft/4 rfft/4 irfft/4", {"cost": 12.0, "engine": ON_GPU}),
        ("fft2/4 ifft2/4 rfft2/4 irfft2/4 fftn/4 ifftn/4 rfftn/4 irfftn/4", {"cost": 12.0, "engine": FUSES}),
        ("fftshift/2 ifftshift/2", {"cost": 1.0, "engine": FUSES}),
        ("fftfreq/2 rfftfreq/2", {}),
    ],
    "numpy.random": [
        ("rand/65 randn/65 random/3 random_sample/2 standard_normal/3 normal/4 uniform/4 exponential/3 integers/5 "
         "randint/5", {"cost": 10.0, "measure": DRAW}),
        ("choice/5 permutation/2 poisson/3 binomial/4 gamma/4 beta/4 lognormal/4 multivariate_normal/4 seed/2", {}),
    ],
    "scipy.fft": [
        ("fft/4 ifft/4 rfft/4 irfft/4 fft2/4 ifft2/4 rfft2/4 irfft2/4 fftn/4 ifftn/4 rfftn/4 irfftn/4 "
         "dct/5 idct/5 dctn/5 idctn/5 dst/5 idst/5 dstn/5 idstn/5", {"cost": 12.0, "engine": ON_GPU}),
    ],
    "scipy.ndimage": [
        ("convolve/2 correlate/2 convolve1d/3 correlate1d/3 gaussian_filter/3 gaussian_filter1d/4 laplace/1 sobel/2 "
         "prewitt/2 uniform_filter/2 uniform_filter1d/3 maximum_filter/3 minimum_filter/3 median_filter/3",
         {"cost": 12.0, "engine": FUSES}),
    ],
    "scipy.signal": [("convolve2d/5 correlate2d/5", {"cost": 30.0, "engine": FUSES})],
    "scipy.special": [("logsumexp/2 softmax/2 log_softmax/2", {"cost": 6.0, "engine": FUSES})],
    "builtins": [
        ("isinstance/2 type/1 id/1 callable/1", {"kind": KEEPS}),
        ("len/1 enumerate/2 zip/9 reversed/1 map/2", {"kind": LOOKS}),
        ("abs/1", {"cost": CHEAP, "engine": FUSES}),
        ("float/1 int/1 bool/1 complex/2 min/9 max/9 sum/2 any/1 all/1 round/2 pow/3 divmod/2 range/3 slice/3 "
         "list/1 tuple/1", {}),
        ("str/1 repr/1 format/2 ord/1 chr/1", {"kind": SCALARS}),
        ("print/99", {"kind": PRINTS}),
    ],
    "list": [("append/2", {"kind": KEEPS}), ("pop/2 copy/1 reverse/1 clear/1 extend/2", {"kind": LOOKS})],
    "dict": [("get/3 pop/3 keys/1 values/1 items/1 copy/1", {"kind": LOOKS})],
    "time": [("time/0 time_ns/0 perf_counter/0 perf_counter_ns/0 monotonic/0 process_time/0", {"kind": TIMES})],
}  # fmt: skip


def listed(owner: str) -> Iterator[Callee]:
    for entries, facts in _TABLES[owner]:
        for entry in entries.split():
            name, _, most = entry.partition("/")
            yield Callee(f"{owner}.{name}", most=int(most), **facts)


def _by_name(owner: str) -> dict[str, Callee]:
    return {callee.name.rpartition(".")[2]: callee for callee in listed(owner)}


def _operator(name: str, writes: bool = False) -> Callee:
    cost = _COST_OF.get(name, CHEAP)
    callee = Callee(f"operator.{'i' * writes}{name}", cost=cost, engine=FUSES, measure=BROADCAST, writes=writes)
    if name == "matmul":
        callee.engine, callee.measure = NUMPY_ONLY if writes else ON_GPU, PRODUCT
    callee.function = getattr(operator, f"__{'i' * writes}{name}__")
    return callee


ARITHMETIC = [
    "add",
    "sub",
    "mul",
    "truediv",
    "floordiv",
    "mod",
    "pow",
    "matmul",
    "and",
    "or",
    "xor",
    "lshift",
    "rshift",
]
OPERATORS = {
    name: _operator(name) for name in (*ARITHMETIC, *["neg", "pos", "invert", "lt", "le", "gt", "ge", "eq", "ne"])
}
OPERATORS |= {f"i{name}": _operator(name, writes=True) for name in ARITHMETIC}

GATHER = Callee("indexing by integers", cost=5.0, engine=FUSES, measure=INDEXED)
SELECT = Callee("indexing", cost=2.0, engine=ON_GPU, measure=INDEXED)
ASSIGN = Callee("assignment", cost=CHEAP, engine=FUSES, measure=INDEXED, writes=True)
SCATTER = Callee("assignment by index", cost=4.0, engine=ON_GPU, measure=INDEXED, writes=True)
GATHER.function = SELECT.function = operator.getitem
ASSIGN.function = SCATTER.function = operator.setitem
CONSUMERS = {"tuple": False, "list": False, "sum": True, "min": True, "max": True, "any": True, "all": True}
"""The builtins that run a generator expression at once, and whether they look at its items."""
BLENDS = {"iadd": "add", "isub": "subtract", "imul": "multiply", "itruediv": "divide"}
"""`a[mask] += x` is this ufunc with `out=a` and `where=mask`."""
OF_SCALARS = Callee("a method of a number or a string", SCALARS)
CONVERSION = Callee("a function of math, or a type of scalar", most=3)

ARRAY_METHODS, DRAWS = _by_name("numpy.ndarray"), _by_name("numpy.random")
CONTAINER_METHODS: dict[type, dict[str, Callee]] = {list: _by_name("list"), dict: _by_name("dict")}
_MODULES = {module: _by_name(module) for module in _TABLES if module.startswith(("numpy", "scipy", "builtins", "time"))}
_ONE_WORD_EACH = {"numpy.random.random": 2, "numpy.random.uniform": 4}
"""With the most arguments that they then have."""
_MOST_KNOWN = 4096
_known: dict[object, Callee | None] = {}


def callee_of(function: Callable[..., Any]) -> Callee | None:
    """The entry for a function or a class, which must be hashable by identity."""
    callee = _known.get(function, CONVERSION)
    if callee is CONVERSION and function not in _known:
        if len(_known) >= _MOST_KNOWN:
            _known.clear()
        callee = _known[function] = _identified(function)
    return callee


def is_jumpable(callee: Callee, args: tuple[Any, ...], options: dict[str, Any] | None) -> bool:
    """Whether a draw takes one word of PCG64 for each number, so that the engine can make NumPy's very numbers."""
    most = _ONE_WORD_EACH.get(callee.name, 0)
    if len(args) + len(options or ()) > most or not {"low", "high", "size"}.issuperset(options or ()):
        return False
    return type(getattr(args[0], "bit_generator", None)) is sys.modules["numpy.random"].PCG64


def _identified(function: Any) -> Callee | None:
    """By what it is, and not by where it is found: a test may have put a mock there."""
    numpy: Any = sys.modules.get("numpy")
    name = getattr(function, "__name__", "")
    if numpy is not None and type(function) is numpy.ufunc:
        return _ufunc(function, name)
    if type(function) is FunctionType:
        package = str(function.__globals__.get("__name__")).partition(".")[0]
    elif (type(function) is type and function.__module__ == "numpy" and issubclass(function, numpy.number)) or (
        type(function) is BuiltinFunctionType and function.__module__ in ("math", "cmath")
    ):
        return CONVERSION
    else:
        package = str(getattr(function, "__module__", "")).partition(".")[0]
    for module, table in _MODULES.items():
        if (
            module.startswith(package)
            and name in table
            and vars(sys.modules.get(module, builtins)).get(name) is function
        ):
            table[name].function = function
            return table[name]
    return None


def _ufunc(function: Any, name: str) -> Callee | None:
    """Only NumPy's and SciPy's own: others may call Python. The last argument that it takes is `out`."""
    most = function.nin + (function.nout == 1)
    if getattr(sys.modules["numpy"], name, None) is function:
        callee = Callee(f"numpy.{name}", cost=_COST_OF.get(name, CHEAP), engine=FUSES * (name in _COST_OF))
    elif getattr(sys.modules.get("scipy.special"), name, None) is function:
        callee = Callee(f"scipy.special.{name}", cost=15.0, engine=FUSES * (name in _FUSED_SPECIAL.split()))
    else:
        return None
    callee.function, callee.most, callee.measure = function, most, BROADCAST
    if name == "matmul":
        callee.engine, callee.measure = ON_GPU, PRODUCT
    return callee
