"""Fill in the tables of api.md from the code: `python docs/write_api.py`."""

import ast
import functools
import inspect
import re
import textwrap
from pathlib import Path

import numpy as np

import garray as ga
from garray._array.transfer import through_host
from garray._functions.rule.host import call_numpy
from garray.backend import SCALAR_OPS
from garray.random._hosted import drawn_on_host

PAGE = Path(__file__).with_name("api.md")
NUMPY_VERSION = ".".join(np.__version__.split(".")[:2])
NAMESPACES = {"": np, "linalg.": np.linalg, "fft.": np.fft, "random.": np.random}

DEVICE, HOST, BOOKKEEPING, MISSING = PLACES = "On the device", "Through the host", "No array work", "NumPy's own"
BOOKKEEPING_NAMES = {
    *("array2string", "array_repr", "array_str", "get_printoptions", "printoptions", "set_printoptions"),
    *("save", "savez", "savez_compressed", "savetxt", "load", "loadtxt", "genfromtxt", "fromfile"),
    *("can_cast", "common_type", "isdtype", "isscalar", "issubdtype", "min_scalar_type", "promote_types"),
    *("result_type", "iscomplexobj", "isrealobj", "shape", "ndim", "size", "broadcast_shapes", "isfortran"),
    *("shares_memory", "may_share_memory", "geterr", "seterr", "einsum_path", "frombuffer", "fromiter"),
    *("binary_repr", "base_repr", "format_float_positional", "format_float_scientific", "fromstring", "iterable"),
    *("random.seed", "random.get_state", "random.set_state", "random.default_rng"),
    *("random.get_bit_generator", "random.set_bit_generator"),
}
FAMILIES = {"garray": "creation", "io": "input and output", "numpy": "input and output"}
KINDS = {"b": "bool", "i": "signed", "u": "unsigned", "f": "float", "c": "complex"}


def numpy_functions():
    """The installed NumPy's public functions and ufuncs, as `solve` is `linalg.solve`."""
    return sorted(
        prefix + name
        for prefix, module in NAMESPACES.items()
        for name in module.__all__
        if callable(found := getattr(module, name)) and not inspect.isclass(found) and name != "test"
    )


def ours(name):
    """Our own function, without the rule that is in front of it; None if the name is NumPy's."""
    found = functools.reduce(lambda holder, part: getattr(holder, part, None), name.split("."), ga)
    numpys = functools.reduce(getattr, name.split("."), np)
    return (
        None
        if inspect.unwrap(found) is inspect.unwrap(numpys) and name not in BOOKKEEPING_NAMES
        else inspect.unwrap(found)
    )


@functools.cache
def _called_by(function):
    """Our functions and methods that a function's source names."""
    inner = inspect.unwrap(function)
    own = dict.fromkeys(inner.__code__.co_varnames)
    scope = {**inner.__globals__, **own, "xp": ga, "self": getattr(function, "__self__", None)}

    def value(node):
        if isinstance(node, ast.Attribute):
            return getattr(value(node.value), node.attr, None)
        return scope.get(node.id) if isinstance(node, ast.Name) else None

    tree = ast.parse(textwrap.dedent(inspect.getsource(inner.__code__)))
    return {found for found in map(value, ast.walk(tree)) if _is_followed(found)}


def _is_followed(found):
    if isinstance(getattr(found, "__self__", None), ga.ufunc):
        return False  # the page speaks of ufuncs' methods apart
    is_function = inspect.isfunction(found) or inspect.ismethod(found)
    return is_function and found.__module__.startswith("garray") and found.__name__ != "<lambda>"


def may_use_host(function):
    """Whether a chain of calls leads from it to `through_host`."""
    reached, newest = set(), {function} if _is_followed(function) else set()
    while newest:
        reached |= newest
        newest = set().union(*map(_called_by, newest)) - reached
    return bool(reached & {through_host, call_numpy, drawn_on_host})


def place_of(name):
    function = ours(name)
    if function is None:
        return MISSING
    return BOOKKEEPING if name in BOOKKEEPING_NAMES else HOST if may_use_host(function) else DEVICE


def family_of(name):
    if "." in name:
        return name.partition(".")[0]
    function = ours("polyval" if name == "polyfit" else name)  # its code is beside that of lstsq
    if function is None:
        return "main namespace"
    module = "ufuncs" if isinstance(function, ga.ufunc) else function.__module__.removeprefix("garray._functions.")
    section = module.partition(".")[0]
    return FAMILIES.get(section, section.replace("_", " "))


def _table(titles, rows):
    return "".join(f"| {' | '.join(map(str, row))} |\n" for row in [titles, ["---"] * len(titles), *rows])


def _by_family(names):
    families = {}
    for name in names:
        families.setdefault(family_of(name), []).append(f"`{name}`")
    return _table(["Family", "Functions"], [(family, " ".join(row)) for family, row in sorted(families.items())])


def _bound(op, kind, ulp):
    return "" if kind not in op.kinds else f"{ulp:g}" if ulp else "exact"


def page(names, version):
    """The page as it should be, for these functions of this version of NumPy."""
    placed = {place: [] for place in PLACES}
    for name in names:
        placed[place_of(name)].append(name)
    counts = [
        (place, *(sum(name.rpartition(".")[0] == prefix[:-1] for name in found) for prefix in NAMESPACES), len(found))
        for place, found in placed.items()
    ]
    operations = [
        (
            f"`{op.name}`",
            op.arity,
            ", ".join(KINDS[kind] for kind in op.kinds),
            _bound(op, "f", op.ulp),
            _bound(op, "c", op.complex_ulp),
        )
        for op in SCALAR_OPS.values()
    ]
    tables = {
        "counts": _table([f"NumPy {version}", "main", "linalg", "fft", "random", "all"], counts),
        **{place.lower(): _by_family(found) for place, found in placed.items()},
        "scalar operations": _table(["Operation", "Arguments", "Dtypes", "ULP, real", "ULP, complex"], operations),
    }
    marked = r"(<!-- table: (.*?) -->\n).*?(<!-- end of table -->)"
    return re.sub(marked, lambda match: match[1] + tables[match[2]] + match[3], PAGE.read_text(), flags=re.DOTALL)


if __name__ == "__main__":
    PAGE.write_text(page(numpy_functions(), NUMPY_VERSION))
