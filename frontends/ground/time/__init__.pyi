from .coalescing import coalesced as coalesced
from .covers import add_pieces as add_pieces, check_pieces as check_pieces
from .pieces import Ticks as Ticks, cut as cut
from .rows import IntervalRows as IntervalRows, fetch as fetch
