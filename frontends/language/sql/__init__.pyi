from .catalog import Catalog as Catalog
from .parsing import Parameters as Parameters
from .statement import (
    PROBABILITY as PROBABILITY,
    Expectations as Expectations,
    Measure as Measure,
    Statement as Statement,
    read_statement as read_statement,
    view_clauses as view_clauses,
)
