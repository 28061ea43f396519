"""Dependencies point one way, and start-up imports nothing heavy."""

import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import import_rules
import pytest

ROOT = Path(__file__).parent.parent
HEAVY = {"dd", "duckdb", "lark", "numpy", "pandas", "pyarrow", "pysat", "rich", "scipy"}


@pytest.mark.parametrize("faults", [import_rules.upward, import_rules.cycles, import_rules.bypasses])
def test_the_rules_on_imports_hold(faults):
    assert list(faults()) == []


def test_no_folder_has_more_than_25_modules():
    modules = {path.with_suffix("") for path in import_rules.source_files() if path.stem != "__init__"}
    assert max(Counter(module.parent for module in modules).values()) <= 25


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
