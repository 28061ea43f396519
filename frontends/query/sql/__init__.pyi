from .queries import SqlQueries as SqlQueries
