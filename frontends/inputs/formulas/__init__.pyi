from .formula import (
    Formula as Formula,
    all_of as all_of,
    any_of as any_of,
    at_least as at_least,
    one_of as one_of,
    variables as variables,
)
from .lowering import to_lineage as to_lineage
