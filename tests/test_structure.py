"""The package's layers, and what importing it costs."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import featlib

PACKAGE = Path(featlib.__file__).parent
LAYERS = """errors runtime display standalone tables features terms
engine models diagnostics selection building studies charts export fit lab projects ui""".split()  # noqa: SIM905
MODULES = [path for path in PACKAGE.rglob("*.py") if path != PACKAGE / "__init__.py"]


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_a_part_imports_only_the_parts_above_it():
    for path in MODULES:
        layer = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        allowed = LAYERS[: LAYERS.index(layer) + 1]
        for name in imports_of(path):
            top, _, rest = name.partition(".")
            assert top != "featlib" or rest.split(".")[0] in allowed, f"{path} imports {name}"
            assert top != "streamlit" or layer == "ui", f"{path} imports Streamlit"


def test_no_modules_import_each_other():
    """Not for types either, nor inside a function."""
    paths = {
        ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path for path in MODULES
    }
    needs = {
        module: {x for name in imports_of(path) for x in (name, name.rpartition(".")[0])}
        for module, path in paths.items()
    }
    assert len(list(TopologicalSorter(needs).static_order())) > len(MODULES)  # raises on a cycle


def test_the_pieces_that_scripts_copy_need_no_featlib():
    for path in (PACKAGE / "standalone").glob("*.py"):
        own = [name for name in imports_of(path) if "featlib" in name]
        assert all(name.startswith("featlib.standalone.") for name in own)


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import featlib", {"streamlit", "plotly", "altair", "statsmodels", "matplotlib"}),
        (
            "from tests.app.harness import open_app; open_app()",
            {"altair", "statsmodels", "xlsxwriter", "python_calamine", "featlib.export.report"},
        ),
    ],
)
def test_only_what_is_needed_is_imported(code, unwanted):
    listing = f"{code}; import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", listing], cwd=PACKAGE.parent, text=True)
    assert not unwanted & set(loaded.split())
