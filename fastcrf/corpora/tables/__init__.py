"""Tables with named columns: CSV, Parquet, JSON Lines of tokens and data frames."""
