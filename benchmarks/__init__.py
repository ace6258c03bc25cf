"""Benchmarks of fastcrf against python-crfsuite and pure Python: `python -m benchmarks`."""
