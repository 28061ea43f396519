"""The rule language: its syntax, and programs as they were written."""
