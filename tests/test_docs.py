"""Every example in the README and under docs/ runs, in a folder that holds a copy of examples/.

`python` blocks run as a script and `pycon` blocks as doctests, in one namespace a page. In a `console` block, each
`$ lineagec ...` must print the lines below it, as a terminal shows them; with `| cat`, as a pipe gets them. There
`$ cat FILE` shows a file, and `$ echo $?` the status of a command that fails. `...` stands for any text.
"""

import ast
import doctest
import inspect
import io
import json
import re
import shlex
import shutil
from contextlib import redirect_stderr, redirect_stdout
from glob import glob
from pathlib import Path

import pytest

import lineagec as lc
from lineagec.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(python|pycon|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)
LENIENCE = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


class Screen(io.TextIOWrapper):
    def __init__(self, buffer, terminal):
        super().__init__(buffer, encoding="utf-8", write_through=True)
        self.terminal = terminal

    def isatty(self):
        return self.terminal


def run_lineagec(words):
    piped = words[-2:] == ["|", "cat"]
    redirected = words[-2:-1] == [">"]
    arguments = words[1:-2] if piped or redirected else words[1:]
    arguments = [match for word in arguments for match in ("*" in word and sorted(glob(word))) or [word]]
    screen, file = io.BytesIO(), io.BytesIO()
    stdout, stderr = Screen(file if redirected else screen, not piped and not redirected), Screen(screen, False)
    with redirect_stdout(stdout), redirect_stderr(stderr):
        status = main(arguments)
    if redirected:
        Path(words[-1]).write_bytes(file.getvalue())
    return status, screen.getvalue().decode()


def check_console(text):
    status = 0
    for step in re.split(r"^\$ ", text.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
        command, _, expected = step.partition("\n")
        words = shlex.split(command, comments=True)
        if words == ["echo", "$?"]:
            status, printed = 0, f"{status}\n"
        elif words[0] == "cat":
            printed = "".join(Path(name).read_text(encoding="utf-8") for name in words[1:])
        else:
            assert words[0] == "lineagec", f"{command}: put other programs in an `sh` block"
            status, printed = run_lineagec(words)
        assert not status or "error" in expected.lower(), f"{command} failed:\n{printed}"
        assert doctest.OutputChecker().check_output(expected, printed, LENIENCE), f"{command} printed:\n{printed}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    if page.name == "pytorch.md":
        pytest.importorskip("torch")
    text, namespace = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        language, code, line = block[1], block[2], text.count("\n", 0, block.start(2))
        if language == "python":
            exec(compile("\n" * line + code, str(page), "exec"), namespace)
        elif language == "pycon":
            examples = doctest.DocTestParser().get_doctest(code, namespace, page.name, str(page), line)
            assert not doctest.DocTestRunner(optionflags=LENIENCE).run(examples, clear_globs=False).failed
            namespace = examples.globs
        else:
            check_console(code)


def test_the_tutorial_shows_what_it_computes(monkeypatch):
    monkeypatch.chdir(ROOT)
    cells, namespace = json.loads((ROOT / "docs/tutorial.ipynb").read_bytes())["cells"], {}
    for cell in (cell for cell in cells if cell["cell_type"] == "code"):
        *statements, last = ast.parse("".join(cell["source"])).body
        exec(ast.unparse(statements), namespace)
        value, shown = eval(ast.unparse(last), namespace), cell["outputs"][0]["data"]
        if "image/svg+xml" in shown:
            assert value.dot.count("->") == "".join(shown["image/svg+xml"]).count('class="edge"')
        else:
            assert repr(value).split() == "".join(shown["text/plain"]).split()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!\w+:|#)([^)#\s]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_has_every_name_and_its_parameters():
    text = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    assert set(re.findall(r"`lc\.(\w+)", text)) == set(lc.__all__)
    unlisted = {"self", "limits", "threads", "timeout", "memory", "max_atoms"}  # The page names the limits once.
    for owner, name, listed in re.findall(r"`(lc|[A-Z]\w+)\.(\w+)\((.*?)\)`", text):
        call = getattr(lc if owner == "lc" else getattr(lc, owner), name)
        assert listed == ", ".join(part for part in inspect.signature(call).parameters if part not in unlisted), name


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
