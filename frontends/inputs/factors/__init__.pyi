from .chain import Chain as Chain
from .columns import MISSING as MISSING, codes_of as codes_of, distinct_texts as distinct_texts
from .encoding import NAME as NAME, hard_conditions as hard_conditions, weigh as weigh
from .incomplete import Incomplete as Incomplete
from .markov import markov_logic as markov_logic
