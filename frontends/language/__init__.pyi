from .constants import (
    DECIMAL as DECIMAL,
    QUOTED as QUOTED,
    QUOTED_OR_COMMENT as QUOTED_OR_COMMENT,
    Kind as Kind,
    LongProbability as LongProbability,
    argument_columns as argument_columns,
    kind_of as kind_of,
    read_probability as read_probability,
    respell as respell,
    spell_atom as spell_atom,
    spell_text as spell_text,
    split_atom as split_atom,
    text_of as text_of,
)
from .dated import spell_time as spell_time
from .definitions import Definitions as Definitions
from .errors import GrowsTooLarge as GrowsTooLarge, MayNeedProlog as MayNeedProlog, NeedsProlog as NeedsProlog
from .files import with_consulted as with_consulted, without_consults as without_consults
from .flat import (
    DEFINE as DEFINE,
    HOLDS_IN_SQL as HOLDS_IN_SQL,
    INVENT as INVENT,
    KNOWN as KNOWN,
    NAMED as NAMED,
    UNLESS as UNLESS,
    Coins as Coins,
    Literal as Literal,
    Pattern as Pattern,
    Rule as Rule,
    Unless as Unless,
    atom_of as atom_of,
    helper_atom as helper_atom,
    is_recursive as is_recursive,
    missing as missing,
)
from .functions import (
    ALL as ALL,
    COMPARISONS as COMPARISONS,
    DECIMALS as DECIMALS,
    EARLIEST as EARLIEST,
    END as END,
    FUNCTIONS as FUNCTIONS,
    LATEST as LATEST,
    POWER as POWER,
    SMALL as SMALL,
    START as START,
    UNITS as UNITS,
)
from .graphs import components as components, reachable as reachable, spread_from as spread_from
from .inequalities import (
    DIFFERS as DIFFERS,
    Inequality as Inequality,
    inequalities_in as inequalities_in,
    is_symmetric as is_symmetric,
)
from .listing import ALONE as ALONE, Listing as Listing
from .marks import (
    LEARNED as LEARNED,
    Mark as Mark,
    Parameter as Parameter,
    marks_of as marks_of,
    name_for_keys as name_for_keys,
    rewritten as rewritten,
)
from .predicates import AMONG as AMONG, GOAL as GOAL, Predicate as Predicate, Role as Role
from .program import Program as Program
from .reductions import (
    Aggregates as Aggregates,
    CertainQuery as CertainQuery,
    Comparison as Comparison,
    Function as Function,
    Ranks as Ranks,
    Reduction as Reduction,
    Total as Total,
    is_number as is_number,
)
from .shapes import LINE as LINE, MEMBER as MEMBER, merge_alike as merge_alike, table_of as table_of
from .statements import FALSE as FALSE, TERM_ORDERS as TERM_ORDERS, TRUE as TRUE, TYPE_TESTS as TYPE_TESTS
from .substitution import (
    fresh_variables as fresh_variables,
    substituted as substituted,
    unfolded as unfolded,
    unifier_of as unifier_of,
)
from .syntax import (
    ALWAYS as ALWAYS,
    ANY as ANY,
    NEVER as NEVER,
    And as And,
    Atom as Atom,
    Builtin as Builtin,
    Clause as Clause,
    Constant as Constant,
    Constraint as Constraint,
    EvidenceStatement as EvidenceStatement,
    Expression as Expression,
    Goal as Goal,
    Head as Head,
    Not as Not,
    Operation as Operation,
    Or as Or,
    Place as Place,
    Query as Query,
    Source as Source,
    Sql as Sql,
    Statement as Statement,
    Term as Term,
    Variable as Variable,
    WorldWeight as WorldWeight,
    atoms_in as atoms_in,
    bound_by as bound_by,
    conjuncts as conjuncts,
    outside_negation as outside_negation,
    variables_in as variables_in,
)
from .targets import Asked as Asked, Target as Target, is_sql as is_sql, read_asked as read_asked
from .timing import Timing as Timing
