"""From lineage to a circuit."""
