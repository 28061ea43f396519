from .inference import (
    MOST_DECIMAL_DIGITS as MOST_DECIMAL_DIGITS,
    decimal_type as decimal_type,
    twin_spellings as twin_spellings,
)
from .open_ends import WITH_OPEN_ENDS as WITH_OPEN_ENDS
from .parquet_parts import parquet_files as parquet_files
from .probabilities import (
    NEARLY_CERTAIN as NEARLY_CERTAIN,
    Written as Written,
    overfull as overfull,
    probability_cells as probability_cells,
)
from .results import ResultTable as ResultTable
from .scratch import ScratchFile as ScratchFile
from .sources import TABLE_SUFFIXES as TABLE_SUFFIXES, Source as Source, is_pipe as is_pipe, open_table as open_table
from .sql import (
    connect as connect,
    identifier as identifier,
    plain_message as plain_message,
    scannable as scannable,
    string as string,
)
from .table import PROBABILITY_COLUMNS as PROBABILITY_COLUMNS, Table as Table
from .writers import check_format as check_format, write_file as write_file
