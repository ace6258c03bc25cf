"""Labels: their ids, the chunks that they mark, constraints on them, and scoring."""
