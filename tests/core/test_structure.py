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

ROOT = Path(__file__).parents[2]
DECLARED = {
    node.name: node
    for module, name in ((methods, "Methods"), (protocols, "Protocols"))
    for node in ast.walk(ast.parse(inspect.getsource(getattr(module, name))))
    if isinstance(node, ast.FunctionDef) and node.name not in ("__class__", "_unary", "_binary")
}
DECLARED |= {
    name: DECLARED[like] for name, like in re.findall(r"^ {8}(\w+) = (\w+)$", inspect.getsource(methods), re.M)
}


def test_no_module_of_the_core_imports_itself_by_way_of_others():
    graph = grimp.build_graph("garray", cache_dir=None)
    layers = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"][-1]
    for excused in layers.get("ignored_imports", ()):
        for found in graph.find_matching_direct_imports(excused):
            graph.remove_import(**found)
    graphlib.TopologicalSorter(
        {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    ).prepare()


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
