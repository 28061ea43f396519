from .decisions import Strategy as Strategy, best_strategy as best_strategy
from .pictures import draw as draw
from .timeline_plots import Series as Series, Timeline as Timeline, plot_timeline as plot_timeline
