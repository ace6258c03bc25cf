"""Model files: fastcrf's own, and other tools'."""
