"""What import-linter's layers cannot see: circles within a layer, and the methods that are bound from above."""

import ast
import graphlib
import inspect
import re
import tomllib
from pathlib import Path

import grimp
import pytest

import garray as ga
from garray import _binding
from garray._array import methods, protocols
from garray.backend import Device, Pool
from garray_codegen import Calls, CompiledDevice, StagedUploads
from garray_numpy import HostDevice

ROOT = Path(__file__).parents[2]
LINTER = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]
DECLARED = {
    node.name: node
    for module, name in ((methods, "Methods"), (protocols, "Protocols"))
    for node in ast.walk(ast.parse(inspect.getsource(getattr(module, name))))
    if isinstance(node, ast.FunctionDef) and node.name not in ("__class__", "_unary", "_binary")
}
DECLARED |= {
    name: DECLARED[like] for name, like in re.findall(r"^ {8}(\w+) = (\w+)$", inspect.getsource(methods), re.M)
}


@pytest.mark.parametrize("package", LINTER["root_packages"])
def test_no_module_imports_itself_by_way_of_others(package):
    """Imports for the type checker and imports inside functions count too."""
    graph = grimp.build_graph(package, cache_dir=None)
    if package == "garray_conformance":  # a plugin's module puts off importing its command until that is run
        graph.remove_import(importer="garray_conformance.bench", imported="garray_conformance.bench.race")
    graphlib.TopologicalSorter(
        {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    ).prepare()


@pytest.mark.parametrize("package", ["garray_cpu", "garray_cuda", "garray_opencl"])
def test_backend_uses_no_private_member_of_a_class_that_it_is_built_on(package):
    bases = (Device, HostDevice, CompiledDevice, StagedUploads, Calls, Pool)
    private = {name for base in bases for name in vars(base) if re.match("_[a-z]", name)}
    private |= {name for name in (*vars(Calls(0)), *vars(Pool(int, max, 0))) if name.startswith("_")}
    source = "".join(path.read_text() for path in (ROOT / "backends" / package).glob("*.py"))
    assert private & set(re.findall(r"(?:\.|    def )(_\w+)", source)) == set()


def test_no_method_hides_from_the_type_checker():
    assert [path for path in (ROOT / "core").rglob("*.py") if "self: Any" in path.read_text()] == []


def test_every_bound_name_is_declared():
    bound = {*_binding.attributes.__all__, *_binding.methods.__all__, *_binding.protocols.__all__}
    assert bound - set(DECLARED) <= set(dir(object))


@pytest.mark.parametrize("name", DECLARED)
def test_declaration_has_the_signature_of_what_is_bound(name):
    declared, bound = DECLARED[name], vars(ga.garray)[name]
    assert isinstance(bound, property) == bool(declared.decorator_list)
    if not isinstance(bound, property):
        scope = {}
        exec("from __future__ import annotations\n" + ast.unparse(declared), scope)
        ours, theirs = (
            [(p.name, p.kind, p.default) for p in inspect.signature(f).parameters.values()][1:]
            for f in (scope[declared.name], bound)
        )
        assert ours == theirs
