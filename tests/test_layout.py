"""Dependencies point one way, and start-up imports nothing heavy."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import import_rules
import pytest

ROOT = Path(__file__).parent.parent
LAYERS = ["kernels", "compiler", "frontends", "api"]
HEAVY = {"dd", "duckdb", "lark", "numpy", "pandas", "pyarrow", "pysat", "rich", "scipy"}


def layers_imported_by(path):
    package = ["lineagec", *(part for part in path.relative_to(ROOT).parent.parts if part != "api")]
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            start = package[: len(package) + 1 - node.level] if node.level else []
            modules = [[*start, *filter(None, (node.module or "").split(".")), name.name] for name in node.names]
        else:
            modules = [name.name.split(".") for name in node.names] if isinstance(node, ast.Import) else []
        for module in modules:
            if module[0] == "lineagec":
                yield module[1] if len(module) > 1 and module[1] in LAYERS else "api"


@pytest.mark.parametrize("layer", LAYERS[:-1])
def test_a_layer_imports_none_above_it(layer):
    above = set(LAYERS[LAYERS.index(layer) + 1 :])
    assert [
        path
        for path in (ROOT / layer).rglob("*.py*")
        if path.suffix in (".py", ".pyi") and above & set(layers_imported_by(path))
    ] == []


def test_the_command_line_reaches_the_front_ends_only_through_public_names():
    inner = [each for each in import_rules.imports() if each.target.parts[0] in ("frontends", "kernels")]
    assert [str(each) for each in inner if each.source.is_relative_to("api/cli")] == []


def test_only_the_compiler_makes_circuits():
    above = [path for path in import_rules.source_files() if path.parts[0] in ("api", "frontends")]
    assert [path for path in above if re.search(r"\bCircuit\(", (ROOT / path).read_text(encoding="utf-8"))] == []


def test_the_architecture_page_names_files_that_exist():
    sources = [f"/{path.as_posix()}" for path in import_rules.source_files()] + ["/tests/import_rules.py"]
    text = (ROOT / "docs/architecture.md").read_text(encoding="utf-8").partition("## Contributing")[0]
    named = re.findall(r"`([\w/]+(?:/|\.py[xi]?|\.pxd))`", text)
    assert named and [name for name in named if not any(f"/{name}" in path for path in sources)] == []


def modules_after(code):
    script = f"import sys\n{code}\nprint(*sys.modules, file=sys.stderr)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True, cwd=ROOT / "docs")
    return set(done.stderr.split())


def test_help_imports_nothing_heavy():
    assert not HEAVY & modules_after("from lineagec.cli import main; assert main(['--help']) == 0")


def test_evaluating_a_dump_imports_only_what_it_needs():
    arguments = ["eval", "../examples/directors.csv", "--probs", "../examples/directors.p.csv"]
    assert HEAVY & modules_after(f"from lineagec.cli import main; assert main({arguments}) == 0") == {"duckdb", "numpy"}
