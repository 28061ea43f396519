from .listing import count_derivations as count_derivations, derivations as derivations
from .results import Attribution as Attribution, Explanation as Explanation, ranked_table as ranked_table
from .search import holding as holding, likeliest_world as likeliest_world
from .tasks import (
    VALUES as VALUES,
    explain as explain,
    explanations as explanations,
    sample as sample,
    sample_table as sample_table,
)
