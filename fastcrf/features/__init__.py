"""Templates, dicts and lists to batches of attribute ids. Strings end here."""
