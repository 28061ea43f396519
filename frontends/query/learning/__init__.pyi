from .completion import complete_column as complete_column
from .database import LearningRequest as LearningRequest, learn_in as learn_in
