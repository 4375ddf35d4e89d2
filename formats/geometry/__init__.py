"""Box formats and coordinate frames."""
