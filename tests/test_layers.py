import ast
import doctest
import subprocess
import sys
from pathlib import Path

import pytest

import phreg

PACKAGE = Path(phreg.__file__).parent
LAYERS = [
    {"_arrays"},
    {"topology"},
    {"smoothing"},
    {"inputs"},
    {"report"},
    {"sizer"},
    {"regression", "modes", "kde"},
    {"bridge"},
]
ONLY_IN = {"gudhi": "topology", "numba": "topology", "patsy": "inputs", "rpy2": "sizer"}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.split(".")


def test_a_module_imports_only_from_the_layers_above_it():
    for depth, layer in enumerate(LAYERS):
        for name in layer:
            allowed = set().union({name}, *LAYERS[:depth])
            for path in (PACKAGE / name).rglob("*.py"):
                for root, *rest in imports(path):
                    assert ONLY_IN.get(root, name) == name, path
                    assert root != "phreg" or (rest[0] in allowed if rest else name == "bridge"), (
                        path
                    )


def test_importing_loads_no_heavy_package():
    code = "import sys, phreg; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"matplotlib", "numba", "gudhi", "rpy2", "statsmodels", "scipy.stats"} & set(loaded)


@pytest.mark.parametrize("model", [phreg.PHRegression, phreg.DensityModes, phreg.TopologicalKDE])
def test_docstring_examples(model):
    outcome = doctest.testmod(sys.modules[model.__module__])
    assert outcome.attempted
    assert not outcome.failed
