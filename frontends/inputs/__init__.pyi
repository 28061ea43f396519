from .sources import Given as Given, lineage_of as lineage_of, source_of as source_of
