from .completion import complete_column as complete_column
from .database import Task as Task, learn_in as learn_in
