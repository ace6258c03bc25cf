"""The parts of `read_spans`: each annotation tool's files, records and offsets."""
