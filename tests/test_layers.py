import ast
import doctest
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import phreg

PACKAGE = Path(phreg.__file__).parent
# Each line may import those above it; parts joined by "|" may not import each other.
LAYERS = {
    "": "_arrays|_language|_compiled inputs figures topology smoothing report sizer "
    "regression|modes kde datasets __init__ bridge",
    "regression": "families data reading working covariance multiscale curve fit default|paper "
    "methods sizes|hazards|features display "
    "verdicts thresholds sizer_comparison estimates results model record groups screen __init__",
}
ONLY_IN = {"gudhi": "topology", "numba": "_compiled", "patsy": "inputs", "rpy2": "sizer"}


def imports(path):
    """Every name that a file imports, wherever in the file, as a list of its parts."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


@pytest.mark.parametrize("folder", LAYERS)
def test_a_module_imports_only_from_the_layers_above_it(folder):
    depth = {name: k for k, line in enumerate(LAYERS[folder].split()) for name in line.split("|")}
    prefix = ["phreg", *folder.split()]
    for path in (PACKAGE / folder).rglob("*.py"):
        own = path.relative_to(PACKAGE / folder).parts[0].removesuffix(".py")
        for parts in imports(path):
            assert folder or ONLY_IN.get(parts[0], own) == own, path
            if parts[: len(prefix)] == prefix and (other := parts[len(prefix)]) != own:
                assert depth.get(other, depth["__init__"]) < depth[own], (path, parts)


def test_no_modules_import_each_other_in_a_circle():
    graph = {
        ("phreg", *path.relative_to(PACKAGE).with_suffix("").parts): {
            tuple(name) for parts in imports(path) for name in (parts, parts[:-1])
        }
        for path in PACKAGE.rglob("*.py")
    }
    order = list(TopologicalSorter(graph).static_order())
    assert order.index(("phreg", "regression", "fit")) < order.index(("phreg", "bridge", "calls"))


def test_importing_loads_no_heavy_package():
    code = "import sys, phreg; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"matplotlib", "numba", "gudhi", "rpy2", "statsmodels", "scipy.stats"} & set(loaded)


@pytest.mark.parametrize("model", [phreg.PHRegression, phreg.DensityModes, phreg.TopologicalKDE])
def test_docstring_examples(model):
    outcome = doctest.testmod(sys.modules[model.__module__])
    assert outcome.attempted
    assert not outcome.failed
