from .atoms import PLAIN_NAME as PLAIN_NAME, check_plain as check_plain, constant_text as constant_text, plain as plain
from .history import (
    cells_of as cells_of,
    excerpt as excerpt,
    in_doubt as in_doubt,
    only_rows_changed as only_rows_changed,
    removed_since as removed_since,
    rows_where as rows_where,
    unnested as unnested,
    with_rows as with_rows,
)
from .origins import catalog_in as catalog_in
from .relation import (
    SQL_TYPES as SQL_TYPES,
    Column as Column,
    Kind as Kind,
    Relation as Relation,
    Row as Row,
    decimal_width as decimal_width,
)
from .rows import with_alternatives as with_alternatives
from .spellings import (
    Spellings as Spellings,
    Spelt as Spelt,
    met as met,
    spelt as spelt,
    spelt_constant as spelt_constant,
    without_twins as without_twins,
)
from .store import Store as Store
