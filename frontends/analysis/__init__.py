"""What is read off lineage and circuits besides probabilities. Nothing here knows of rules."""
