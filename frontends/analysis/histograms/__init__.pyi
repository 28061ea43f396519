from .building import histogram as histogram
from .summary import Histogram as Histogram
