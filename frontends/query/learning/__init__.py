"""Learning the probabilities of rows and rules in a database."""
