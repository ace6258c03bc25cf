"""Files to sequences, as streams."""
