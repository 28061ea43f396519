from .limits import limited as within_budget

__all__ = ["within_budget"]
