from .choosing import select as select, select_known as select_known, top as top
from .ranking import contenders as contenders
from .selection import Selection as Selection
