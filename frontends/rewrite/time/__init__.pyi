from .ground_clauses import lift_temporal_clauses as lift_temporal_clauses
from .intervals import remove_time as remove_time
from .views import TMAX as TMAX, TMIN as TMIN
