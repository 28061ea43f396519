from .answers import CONDITIONS as CONDITIONS, AnswerNumbers as AnswerNumbers, key_sql as key_sql, key_text as key_text
from .cells import (
    ColumnBuffers as ColumnBuffers,
    GrowingColumn as GrowingColumn,
    holds_integers as holds_integers,
    id_sql as id_sql,
    stream as stream,
    streaming_connection as streaming_connection,
    threads_of as threads_of,
)
from .derivations import (
    Service as Service,
    lineage_of_rows as lineage_of_rows,
    missing_id as missing_id,
    services as services,
    write_literals as write_literals,
)
from .probabilities import (
    TupleCollector as TupleCollector,
    ids_for as ids_for,
    open_probabilities as open_probabilities,
    refuse_repeat as refuse_repeat,
    sources_by_column as sources_by_column,
    tuple_names as tuple_names,
)
from .reading import conditioned as conditioned, open_dump as open_dump, read_dump as read_dump
from .reweighting import with_probabilities as with_probabilities
from .writing import dump_tables as dump_tables, formula_of as formula_of, write as write
