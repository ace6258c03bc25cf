"""Readers that turn data files into streams of sentences."""
