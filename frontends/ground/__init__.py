"""From rules and tables to lineage, in SQL. grounder.py has the order of the steps."""
