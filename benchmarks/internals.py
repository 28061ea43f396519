"""The private functions and constants that benchmarks use.

`asv continuous` runs today's benchmarks on both commits, so each is also looked for where release 0.1.0 has it.
"""

from importlib import import_module


def _find(name: str, today: str, released: str) -> object:
    try:
        return getattr(import_module(f"lineagec.{today}"), name)
    except ModuleNotFoundError:
        return getattr(import_module(f"lineagec.{released}"), name)


DECISION = _find("DECISION", "compiler.model.literals", "compiler.literals")
TRUE = _find("TRUE", "compiler.model.literals", "compiler.literals")
as_ints = _find("as_ints", "compiler.model.literals", "compiler.literals")
dump_tables = _find("dump_tables", "frontends.inputs.dumps", "frontends.dumps")
graph_from_arrays = _find("graph_from_arrays", "kernels.base.graph", "kernels.graph")
minimal_clash = _find("minimal_clash", "compiler.sat.clash", "compiler.clash")
to_lineage = _find("to_lineage", "frontends.inputs.formulas", "frontends.formulas")
