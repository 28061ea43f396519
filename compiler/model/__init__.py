"""The two data structures, lineage and circuits, and their parts."""
