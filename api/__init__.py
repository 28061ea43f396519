"""Exact probabilities over uncertain data, by compiling lineage into circuits."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .compiler.compile.statistics import statistics as statistics
    from .compiler.errors import BudgetError as BudgetError
    from .compiler.errors import Error as Error
    from .compiler.errors import ImpossibleError as ImpossibleError
    from .compiler.limits import limited as limited
    from .compiler.model.builder import Builder as Builder
    from .compiler.model.circuit import Circuit as Circuit
    from .compiler.model.lineage import Lineage as Lineage
    from .compiler.model.names import Names as Names
    from .compiler.model.tuples import Tuples as Tuples
    from .compiler.obdd import from_dd as from_dd
    from .compiler.obdd import variable_order as variable_order
    from .compiling import compile as compile
    from .database import Database as Database
    from .exchange import to_dd as to_dd
    from .exchange import verify as verify
    from .exchange import write_dimacs as write_dimacs
    from .frontends.analysis.aggregates import Distributions as Distributions
    from .frontends.analysis.aggregates import aggregate as aggregate
    from .frontends.analysis.aggregates import expected_sum as expected_sum
    from .frontends.analysis.bounds import Bounds as Bounds
    from .frontends.analysis.bounds import BoundsError as BoundsError
    from .frontends.analysis.bounds import bounds as bounds
    from .frontends.analysis.draw import draw as draw
    from .frontends.analysis.explain import count_derivations as count_derivations
    from .frontends.analysis.explain import derivations as derivations
    from .frontends.analysis.explain import explain as explain
    from .frontends.analysis.explain import explanations as explanations
    from .frontends.analysis.explain import sample as sample
    from .frontends.analysis.histograms import Histogram as Histogram
    from .frontends.analysis.histograms import histogram as histogram
    from .frontends.analysis.learning import Learned as Learned
    from .frontends.analysis.learning import learn as learn
    from .frontends.analysis.topk import top as top
    from .frontends.inputs.dumps import dump_tables as dump_tables
    from .frontends.inputs.dumps import formula_of as formula_of
    from .frontends.inputs.dumps import write as write
    from .frontends.inputs.factors.chain import Chain as Chain
    from .frontends.inputs.factors.incomplete import Incomplete as Incomplete
    from .frontends.inputs.factors.markov import markov_logic as markov_logic
    from .frontends.inputs.formulas import Formula as Formula
    from .frontends.inputs.formulas import all_of as all_of
    from .frontends.inputs.formulas import any_of as any_of
    from .frontends.inputs.formulas import at_least as at_least
    from .frontends.inputs.formulas import one_of as one_of
    from .frontends.inputs.formulas import variables as variables
    from .frontends.inputs.networks import Network as Network
    from .frontends.inputs.networks import read_evidence as read_evidence
    from .frontends.inputs.readers import load as load
    from .frontends.inputs.readers import read as read
    from .frontends.query.batches import Batch as Batch
    from .frontends.query.batches import BatchError as BatchError
    from .frontends.query.batches import compile_batch as compile_batch
    from .frontends.query.batches import evaluate_batch as evaluate_batch
    from .frontends.query.compiling import compile_files as compile_files
    from .frontends.query.evaluating import evaluate as evaluate
    from .frontends.query.evaluating import open_source as open_source
    from .frontends.query.lifted import Plan as Plan
    from .frontends.tables import ResultTable as ResultTable

# Each name is imported when it is first used, so that `import lineagec` is instant.
_NAMES_BY_MODULE = {
    ".compiler.compile.statistics": ["statistics"],
    ".frontends.query.compiling": ["compile_files"],
    ".frontends.query.evaluating": ["evaluate", "open_source"],
    ".compiler.limits": ["limited"],
    ".compiler.model.builder": ["Builder"],
    ".compiler.model.circuit": ["Circuit"],
    ".compiler.errors": ["BudgetError", "Error", "ImpossibleError"],
    ".compiler.model.lineage": ["Lineage"],
    ".compiler.model.names": ["Names"],
    ".compiler.obdd": ["from_dd", "variable_order"],
    ".compiler.model.tuples": ["Tuples"],
    ".compiling": ["compile"],
    ".database": ["Database"],
    ".exchange": ["to_dd", "verify", "write_dimacs"],
    ".frontends.analysis.aggregates": ["Distributions", "aggregate", "expected_sum"],
    ".frontends.query.batches": ["Batch", "BatchError", "compile_batch", "evaluate_batch"],
    ".frontends.analysis.bounds": ["Bounds", "BoundsError", "bounds"],
    ".frontends.analysis.draw": ["draw"],
    ".frontends.inputs.dumps": ["dump_tables", "formula_of", "write"],
    ".frontends.inputs.readers": ["load", "read"],
    ".frontends.analysis.explain": ["count_derivations", "derivations", "explain", "explanations", "sample"],
    ".frontends.inputs.factors.chain": ["Chain"],
    ".frontends.inputs.factors.incomplete": ["Incomplete"],
    ".frontends.inputs.factors.markov": ["markov_logic"],
    ".frontends.inputs.formulas": ["Formula", "all_of", "any_of", "at_least", "one_of", "variables"],
    ".frontends.inputs.networks": ["Network", "read_evidence"],
    ".frontends.analysis.histograms": ["Histogram", "histogram"],
    ".frontends.analysis.learning": ["Learned", "learn"],
    ".frontends.query.lifted": ["Plan"],
    ".frontends.tables": ["ResultTable"],
    ".frontends.analysis.topk": ["top"],
}
_MODULE = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}
__all__ = sorted(_MODULE)


def __getattr__(name: str) -> Any:
    if name not in _MODULE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(_MODULE[name], __name__), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
