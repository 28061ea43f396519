"""From rules and tables to lineage, in SQL. pipeline.py has the order of the steps."""
