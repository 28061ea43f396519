from .answer_relations import add_answers as add_answers
from .answers import Answers as Answers, Origin as Origin
from .compiling import compile_files as compile_files
from .evaluating import evaluate as evaluate, open_source as open_source
from .planner import Planner as Planner, Request as Request, compile_grounding as compile_grounding
from .rules import Rules as Rules
from .salvage import salvaging as salvaging
