from .search import Pruner as Pruner, prunes as prunes
