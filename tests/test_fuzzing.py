import pytest

from .support.fuzzing import PARSERS, run_case


@pytest.mark.parametrize("parser", PARSERS)
def test_damaged_input_is_refused_or_works(parser):
    n_accepted = sum(run_case(parser, seed) for seed in range(400))
    assert 10 < n_accepted < 390
