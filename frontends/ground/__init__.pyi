from .clocks import VALID as VALID
from .discovery import MAX_COMPUTED_ATOMS as MAX_COMPUTED_ATOMS
from .fetching import union_all as union_all
from .grounding import Grounding as Grounding
from .leaves import (
    FIXED as FIXED,
    Leaves as Leaves,
    as_written as as_written,
    checked_tuples as checked_tuples,
    distinct as distinct,
    table_leaves as table_leaves,
    within_range as within_range,
)
from .outputs import output_cell as output_cell, output_column as output_column
from .pipeline import argument_sorts as argument_sorts, ground as ground
from .select import Extent as Extent, Select as Select
from .values import Sort as Sort, Value as Value, constant as constant, equal as equal
from .workspace import Workspace as Workspace
