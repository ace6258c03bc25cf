"""Buffers, strings, arrays, threads, files and HTML, which every other layer may use."""
