"""From ground rules and intervals to gates."""
