"""The rules on who may import whom.

Imports inside functions, those for type checking, and Cython's cimports all count.
"""

import re
from collections import defaultdict
from functools import cache
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parent.parent
LAYERS = ["kernels", "compiler", "frontends", "api"]
FRONTENDS = {  # what each may import of the others
    "tables": "",
    "store": "tables",
    "inputs": "tables store",
    "analysis": "tables inputs",
    "language": "tables store inputs",
    "rewrite": "tables store inputs language",
    "ground": "tables store inputs language rewrite",
    "prolog": "tables store inputs language rewrite ground",
    "query": "tables store inputs language rewrite ground prolog analysis",
}
_STATEMENT = re.compile(r"^ *(?:from (\.*)([\w.]*) c?import (\([^)]*\)|.*)|c?import (lineagec[\w.]*))", re.MULTILINE)


class Import(NamedTuple):
    """Paths are relative to the root, and `target` is a folder or a module without its suffix."""

    source: Path
    target: Path

    @property
    def packages(self):
        return self.source.parent, self.target if (ROOT / self.target).is_dir() else self.target.parent

    def __str__(self):
        return f"{self.source} imports {self.target}"


def source_files():
    found = (path for layer in LAYERS for path in (ROOT / layer).rglob("*.p[yx]*"))
    return sorted(path.relative_to(ROOT) for path in found if path.suffix in (".py", ".pyi", ".pyx", ".pxd"))


def _place(parts):
    return Path(*parts) if parts and parts[0] in LAYERS else Path("api", *parts)


@cache
def imports():
    modules = {path.with_suffix("") for path in source_files()} | {path.parent for path in source_files()}
    found = set()
    for path in source_files():
        package = [part for part in path.parent.parts if part != "api"]
        for dots, module, names, whole in _STATEMENT.findall((ROOT / path).read_text(encoding="utf-8")):
            parts = list(filter(None, (module or whole).split(".")))
            if dots or parts[0] == "lineagec":
                parts = package[: len(package) + 1 - len(dots)] + parts if dots else parts[1:]
                for name in re.findall(r"(\w+)(?: as \w+)?", names.partition("#")[0]) or [""]:
                    found.add(Import(path, inner if (inner := _place([*parts, name])) in modules else _place(parts)))
    return sorted(found)


def upward():
    """Imports of a higher layer, or of a front-end that is not below the importer."""
    for each in imports():
        (layer, *own), (other_layer, *other) = (package.parts for package in each.packages)
        allowed = [*own[:1], *FRONTENDS.get("".join(own[:1]), "").split()]
        sideways = layer == other_layer == "frontends" and other and other[0] not in allowed
        if sideways or LAYERS.index(other_layer) > LAYERS.index(layer):
            yield str(each)


def bypasses():
    """Imports that reach into a package of the front-ends, where they should go through its `__init__`."""
    for each in imports():
        package = each.packages[1]
        if package.parts[0] == "frontends" and each.target != package and package not in each.source.parents:
            yield str(each)


def cycles():
    """Among the folders and modules of each folder. Modules that lie side by side count as one."""
    graphs = defaultdict(lambda: defaultdict(dict))
    for each in imports():
        source, target = each.source.with_suffix(""), each.target
        if each.packages[0] != each.packages[1] and each.packages[0].parts[0] == each.packages[1].parts[0]:
            target = target / "__init__" if (ROOT / target).is_dir() else target
            depth = next(i for i, (a, b) in enumerate(zip(source.parts, target.parts, strict=False)) if a != b)
            graphs[source.parts[:depth]][source.parts[depth]].setdefault(target.parts[depth], each)
    for graph in graphs.values():
        while True:
            try:
                TopologicalSorter(graph).prepare()
                break
            except CycleError as error:
                ring = error.args[1]
                yield "; ".join(str(graph[later].pop(earlier)) for earlier, later in pairwise(ring))
