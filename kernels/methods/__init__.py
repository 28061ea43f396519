"""The methods that compile a formula which does not factor."""
