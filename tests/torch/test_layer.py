"""The PyTorch layer against pytorch-crf, and under PyTorch's own checks."""

import copy
import itertools

import pytest

REASON = "the PyTorch layer's tests need `pip install torch pytorch-crf`"
torch = pytest.importorskip("torch", reason=REASON)
torchcrf = pytest.importorskip("torchcrf", reason=REASON)

from fastcrf import NoPathError  # noqa: E402
from fastcrf.torch import CRF, operators  # noqa: E402

both_layouts = pytest.mark.parametrize("batch_first", [False, True])
# PyTorch's compiler warns of its own use of deprecated calls.
compiles = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")


def batch(n_rows=6, length=7, n_tags=5, *, batch_first=True, holes=False, dtype=torch.float32):
    torch.manual_seed(n_tags)
    crf = CRF(n_tags, batch_first).to(dtype)
    for parameter in crf.parameters():
        torch.nn.init.normal_(parameter)
    emissions = 2 * torch.randn(n_rows, length, n_tags, dtype=dtype)
    tags = torch.randint(n_tags, (n_rows, length))
    mask = torch.arange(length) < torch.randint(1, length + 1, (n_rows, 1))
    if holes:
        mask = torch.rand(n_rows, length) < 0.6
        mask[1] = False
    emissions, tags, mask = (
        x if batch_first else x.transpose(0, 1) for x in (emissions, tags, mask)
    )
    return crf, emissions.requires_grad_(), tags, mask


def value_and_gradients(crf, emissions, *others, **options):
    value = crf(emissions, *others, **options)
    weights = torch.linspace(-1, 2, value.numel()).reshape(value.shape)
    inputs = emissions, *crf.parameters()
    return value, *torch.autograd.grad(value, inputs, weights, materialize_grads=True)


def assert_close(found, expected):
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-4)


@both_layouts
@pytest.mark.filterwarnings("ignore:where received a uint8")  # pytorch-crf's own mask
@pytest.mark.parametrize("reduction", ["none", "sum", "mean", "token_mean"])
@pytest.mark.parametrize("shape", [(1, 1, 1), (1, 20, 9), (9, 30, 37), (5, 12, 100)])
def test_equals_pytorch_crf(shape, reduction, batch_first):
    crf, emissions, tags, mask = batch(*shape, batch_first=batch_first)
    theirs = torchcrf.CRF(shape[2], batch_first)
    theirs.load_state_dict(crf.state_dict())
    for given in (mask, None):
        arguments = emissions, tags, given, reduction
        expected = value_and_gradients(theirs, *arguments)
        assert_close(value_and_gradients(crf, *arguments), expected)
        with torch.no_grad():
            assert_close(crf(*arguments), expected[0])
        assert crf.decode(emissions, given) == theirs.decode(emissions, given)


def test_checkpoints_and_seeds_carry_over():
    torch.manual_seed(0)
    theirs = torchcrf.CRF(3)
    torch.manual_seed(0)
    ours = CRF(3, labels=["O", "B-X", "I-X"], constraints="IOB2")
    assert_close(dict(copy.deepcopy(ours).state_dict()), dict(theirs.state_dict()))
    assert repr(ours) == repr(theirs)


@pytest.mark.parametrize("dtype", [torch.bool, torch.uint8, torch.int64, torch.float32])
def test_holes_equal_deleting_the_positions(dtype):
    crf, emissions, tags, mask = batch(holes=True)
    rows = [(e[m][None], t[m][None]) for e, t, m in zip(emissions, tags, mask, strict=True)]
    total, inputs = sum(crf(*row) for row in rows), [emissions, *crf.parameters()]
    expected = -total, *torch.autograd.grad(-total, inputs)
    for arguments in [(tags, mask.to(dtype)), (tags.masked_fill(~mask, -100),)]:
        loss = -crf(emissions, *arguments)
        assert_close((loss, *torch.autograd.grad(loss, inputs)), expected)
        assert_close(crf(emissions, *arguments, reduction="token_mean"), total / mask.sum())
    assert crf.decode(emissions, mask.to(dtype)) == [crf.decode(row)[0] for row, _ in rows]


def test_nothing_to_learn_from_is_a_loss_of_zero():
    crf, emissions, tags, _ = batch()
    results = value_and_gradients(crf, emissions, tags * 0 - 100, reduction="token_mean")
    assert not any(result.any() for result in results)


@pytest.mark.parametrize("reduction", ["none", "token_mean"])
@pytest.mark.parametrize("is_partial", [False, True])
def test_gradcheck(reduction, is_partial):
    crf, emissions, tags, mask = batch(3, 4, 3, holes=True, dtype=torch.float64)
    if is_partial:
        tags = torch.nn.functional.one_hot(tags, 3).bool() | (torch.rand(3, 4, 3) < 0.4)

    def function(emissions, *values):
        parameters = dict(zip(crf.state_dict(), values, strict=True))
        return torch.func.functional_call(crf, parameters, (emissions, tags, mask, reduction))

    assert torch.autograd.gradcheck(function, (emissions, *crf.parameters()))


@compiles
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("name", ["total_loss", "losses", "marginals", "viterbi", "nbest"])
def test_opcheck(name, dtype):
    crf, emissions, tags, mask = batch(holes=True, dtype=dtype)
    scores = emissions, crf.transitions, crf.start_transitions, crf.end_transitions
    more = {"total_loss": (tags, None), "losses": (tags,), "nbest": (3,)}.get(name, ())
    scores = [each.detach().requires_grad_("loss" in name) for each in scores]
    results = torch.library.opcheck(getattr(operators, name), (*scores, mask, *more))
    assert set(results.values()) == {"SUCCESS"}


@compiles
@pytest.mark.parametrize("reduction", ["none", "token_mean"])
def test_it_compiles_whole(reduction):
    crf = batch(batch_first=False)[0]
    compiled = torch.compile(crf, fullgraph=True, backend="aot_eager")
    for length in (7, 4):
        arguments = *batch(length=length, batch_first=False, holes=True)[1:], reduction
        assert_close(
            value_and_gradients(compiled, *arguments), value_and_gradients(crf, *arguments)
        )
    emissions, _, mask, _ = arguments
    assert torch.compile(crf.decode, backend="aot_eager")(emissions, mask) == crf.decode(
        emissions, mask
    )


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_autocast_sums_in_float32(dtype):
    crf, inputs, tags, mask = batch()
    linear = torch.nn.Linear(5, 5)
    with torch.autocast("cpu", dtype):
        emissions = linear(inputs)
        value = crf(emissions, tags, mask)
    value.backward()
    assert emissions.dtype == dtype and linear.weight.grad.any() and crf.transitions.grad.any()
    assert_close(value, crf(emissions.float(), tags, mask))


def test_an_overflow_makes_the_loss_nan_and_decoding_an_error():
    crf, emissions, tags, mask = batch()
    emissions.data[2, 0, 1] = torch.inf
    assert all(result.isnan().all() for result in value_and_gradients(crf, emissions, tags, mask))
    with pytest.raises(ValueError, match="sequence 2, position 0"):
        crf.decode(emissions, mask)


def test_second_derivatives_are_refused():
    crf, emissions, tags, _ = batch()
    with pytest.raises(RuntimeError, match="second derivatives"):
        torch.autograd.grad(crf(emissions, tags), emissions, create_graph=True)


@both_layouts
def test_questions_under_constraints_equal_enumeration(batch_first):
    free, emissions, _, mask = batch(2, 3, 3, batch_first=batch_first)
    crf = CRF(3, batch_first, labels=["O", "B-X", "I-X"], constraints="IOB2")
    crf.load_state_dict(free.state_dict())
    paths = [
        p
        for p in itertools.product(range(3), repeat=3)
        if (0, 2) not in zip((0, *p), p, strict=False)
    ]
    laid_out = (lambda x: x) if batch_first else (lambda x: x.transpose(0, 1))
    tags = torch.tensor(paths)[:, None].expand(-1, 2, -1)
    shares = torch.stack([crf(emissions, laid_out(t), reduction="none") for t in tags]).softmax(0)
    ranked, log_probabilities = crf.nbest(emissions, 30)
    assert_close(log_probabilities[: len(paths)].exp(), shares.sort(0, descending=True).values)
    assert log_probabilities[len(paths) :].isneginf().all()
    assert laid_out(ranked[0]).tolist() == [list(paths[k]) for k in shares.argmax(0)]
    assert torch.equal(crf.decode_tensor(emissions), ranked[0])
    expected = torch.einsum("pb,pbtl->btl", shares, torch.nn.functional.one_hot(tags).float())
    assert_close(crf.marginals(emissions), laid_out(expected))
    assert torch.equal(crf.decode_tensor(emissions, mask) != -100, mask)


def test_bad_input_is_refused():
    crf, emissions, tags, mask = batch()
    with pytest.raises(ValueError, match="emissions must"):
        crf(emissions[..., 1:], tags)
    with pytest.raises(ValueError, match="mask has"):
        crf.decode(emissions, mask.T)
    with pytest.raises(ValueError, match="the tag 5"):
        crf(emissions, tags * 0 + 5)
    with pytest.raises(ValueError, match="reduction"):
        crf(emissions, tags, reduction="max")
    with pytest.raises(ValueError, match="needs labels"):
        CRF(3, constraints="IOB2")
    with pytest.raises(NoPathError):
        CRF(5, constraints=[(0, 1)]).decode(emissions)
    with pytest.raises(ValueError, match="must be a list"):
        CRF(2, labels={"B-X": 1, "O": 0})


@compiles
def test_forward_mode_is_refused():
    crf, emissions, tags, _ = batch()
    with pytest.raises(RuntimeError, match="forward-mode"):
        torch.func.jvp(lambda scores: crf(scores, tags), (emissions,), (emissions,))


def test_parameters_on_the_meta_device_are_refused():
    with torch.device("meta"):
        layer = CRF(3)
    emissions, tags = torch.zeros(4, 2, 3), torch.zeros(4, 2, dtype=torch.long)
    for call in (layer.decode_tensor, layer.marginals, lambda scores: layer(scores, tags)):
        with pytest.raises(RuntimeError, match="meta device"):
            call(emissions)
    assert layer.marginals(emissions.to("meta")).shape == emissions.shape


def test_half_precision_neither_miscounts_tokens_nor_stops_on_overflow():
    layer, emissions, tags = CRF(3), torch.zeros(600, 128, 3), torch.zeros(600, 128).long()
    expected = layer(emissions, tags, reduction="token_mean")
    partial = torch.nn.functional.one_hot(tags, 3).half()
    assert layer(emissions, tags, torch.ones(600, 128).half(), "token_mean") == expected
    torch.testing.assert_close(layer(emissions, partial, reduction="token_mean"), expected)
    emissions[1, 0] = -7e4
    assert layer(emissions.half(), tags).isnan()
