from .plans import Plan as Plan, ground_lifted as ground_lifted, plans_of as plans_of
from .queries import connected as connected, never_equal as never_equal
