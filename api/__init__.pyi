# The public names. `__init__.py` reads this list, and so do type checkers.

from .compiler.compile.statistics import statistics as statistics
from .compiler.errors import BudgetError as BudgetError, Error as Error, ImpossibleError as ImpossibleError
from .compiler.evaluate.circuit import Circuit as Circuit
from .compiler.limits import limited as limited
from .compiler.model.builder import Builder as Builder
from .compiler.model.lineage import Lineage as Lineage
from .compiler.model.names import Names as Names
from .compiler.model.tuples import Tuples as Tuples
from .compiler.obdd import from_dd as from_dd, variable_order as variable_order
from .compiling import compile as compile
from .database import Database as Database
from .exchange import to_dd as to_dd, verify as verify, write_dimacs as write_dimacs
from .frontends.analysis import draw as draw
from .frontends.analysis.aggregates import (
    Distributions as Distributions,
    aggregate as aggregate,
    expected_sum as expected_sum,
)
from .frontends.analysis.bounds import Bounds as Bounds, BoundsError as BoundsError, bounds as bounds
from .frontends.analysis.explain import (
    count_derivations as count_derivations,
    derivations as derivations,
    explain as explain,
    explanations as explanations,
    ranked_table as ranked_table,
    sample as sample,
    sample_table as sample_table,
)
from .frontends.analysis.histograms import Histogram as Histogram, histogram as histogram
from .frontends.analysis.learning import Learned as Learned, learn as learn
from .frontends.analysis.topk import top as top
from .frontends.inputs.dumps import dump_tables as dump_tables, formula_of as formula_of, write as write
from .frontends.inputs.factors import Chain as Chain, Incomplete as Incomplete, markov_logic as markov_logic
from .frontends.inputs.formulas import (
    Formula as Formula,
    all_of as all_of,
    any_of as any_of,
    at_least as at_least,
    one_of as one_of,
    variables as variables,
)
from .frontends.inputs.networks import Network as Network, read_evidence as read_evidence
from .frontends.inputs.readers import file_kind as file_kind, load as load, read as read
from .frontends.query import compile_files as compile_files, evaluate as evaluate, open_source as open_source
from .frontends.query.batches import (
    Batch as Batch,
    BatchError as BatchError,
    compile_batch as compile_batch,
    evaluate_batch as evaluate_batch,
)
from .frontends.query.lifted import Plan as Plan
from .frontends.tables import ResultTable as ResultTable
from .opening import open_program as open_program
