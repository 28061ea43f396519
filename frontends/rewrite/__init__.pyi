from .demand import restrict as restrict
from .links import Link as Link, find_links as find_links
from .pipeline import rewrite as rewrite
from .rivals import MANY_RIVALS as MANY_RIVALS
from .ruleset import RuleSet as RuleSet
from .stops import stop_at_first_hits as stop_at_first_hits
