from .catalog import Schema as Schema
from .parsing import Parameters as Parameters
from .translation import (
    PROBABILITY as PROBABILITY,
    Expectations as Expectations,
    Measure as Measure,
    Statement as Statement,
    read_statement as read_statement,
    view_clauses as view_clauses,
)
