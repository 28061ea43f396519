from .choice import (
    check_syntax as check_syntax,
    ground as ground,
    ground_decisions as ground_decisions,
    learnable_marks as learnable_marks,
    why_prolog as why_prolog,
)
from .evaluatable import Evaluatable as Evaluatable, get_evaluatable as get_evaluatable
