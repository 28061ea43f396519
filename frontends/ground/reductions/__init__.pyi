from .aggregates import Whole as Whole, too_many_values as too_many_values
from .reducer import Reducer as Reducer, add_certain_rows as add_certain_rows
