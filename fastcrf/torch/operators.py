"""`fastcrf.lattice` as PyTorch operators, which autograd and the compiler treat as single steps.

Each operator takes a lattice's five tensors: emissions, transitions, start, end and mask. They are
batch first and may be on any device, but the work is done on the host. Each operator also has what
PyTorch calls a fake: a function that gives the compiler the shapes of the results.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._core import NoPathError, NotFiniteError
from ..lattice import Lattice

# Plain definitions cost less for each call than `torch.library.custom_op`.
_LIBRARY = torch.library.Library("fastcrf", "DEF")
_SCORES = "Tensor emissions, Tensor transitions, Tensor start, Tensor end, Tensor? mask"


def lattice_of(*tensors: Tensor | None) -> Lattice:
    *scores, mask = map(_on_host, tensors)
    return Lattice(*scores, mask=mask, n_jobs=torch.get_num_threads())


def _define(schema: str, work: Callable[..., Any], fake: Callable[..., Any]) -> Any:
    """Register an operator, and return it. The `{}` in `schema` stands for the five tensors.

    `work` takes a `Lattice` and returns a list of arrays. `fake` takes the emissions and returns a
    list of empty tensors like those arrays. Both also get the operator's further arguments.
    """

    def run(emissions: Tensor, *others: Any) -> Any:
        lattice = lattice_of(emissions, *others[:4])
        try:
            arrays = work(lattice, *map(_on_host, others[4:]))
            results = [torch.from_numpy(array) for array in arrays]
        except (NotFiniteError, NoPathError) as error:
            # In float16, a score that overflows to -inf can leave a sequence no path.
            overflowed = isinstance(error, NotFiniteError) or emissions.dtype == torch.float16
            if "loss" not in name or not overflowed:
                raise
            # Return NaN, so that a gradient scaler skips this step. Raising would end the training.
            results = [each.fill_(math.nan) for each in fake(emissions, *others[4:])]
        if not emissions.is_cpu:
            results = [each.to(emissions.device) for each in results]
        return _unpacked(results)

    name = _LIBRARY.define(schema.format(_SCORES))
    _LIBRARY.impl(name, run, "CompositeExplicitAutograd")
    torch.library.register_fake(
        f"fastcrf::{name}",
        lambda emissions, *others: _unpacked(fake(emissions, *others[4:])),
        lib=_LIBRARY,
    )
    return getattr(torch.ops.fastcrf, name).default


def _on_host(value: Any) -> Any:
    """Turn a tensor into a NumPy array, widening bfloat16, which NumPy lacks."""
    if not isinstance(value, Tensor):
        return value
    return (value.float() if value.dtype == torch.bfloat16 else value).numpy(force=True)


def _unpacked(results: list[Tensor]) -> Any:
    return results[0] if len(results) == 1 else tuple(results)


def _reals(emissions: Tensor, *shapes: tuple[int, ...]) -> list[Tensor]:
    dtype = torch.float64 if emissions.dtype == torch.float64 else torch.float32
    return [emissions.new_empty(shape, dtype=dtype) for shape in shapes]


def _tags(emissions: Tensor, *first: int) -> Tensor:
    return emissions.new_empty((*first, *emissions.shape[:2]), dtype=torch.int64)


def _total_loss(lattice: Lattice, tags: Any, weights: Any) -> list[Any]:
    """Return the summed loss and its gradients, so that the backward pass need only scale them.

    `d_chain` stacks the gradients of the transitions, the start and the end, as labels + 2 rows.
    """
    each, (d_emissions, *d_chain) = lattice.loss_and_gradients(tags, weights)
    total = each.sum() if weights is None else each @ weights
    return [np.array(total, lattice.dtype), d_emissions, np.vstack(d_chain)]


def _fake_total_loss(emissions: Tensor, *_: Any) -> list[Tensor]:
    n_labels = emissions.shape[2]
    return _reals(emissions, (), emissions.shape, (n_labels + 2, n_labels))


def _nbest(lattice: Lattice, n: int) -> list[Any]:
    tags, log_probabilities = lattice.nbest(n)
    return [tags, log_probabilities.astype(lattice.dtype)]


total_loss = _define(
    "total_loss({}, Tensor tags, Tensor? weights) -> (Tensor, Tensor d_emissions, Tensor d_chain)",
    _total_loss,
    _fake_total_loss,
)
losses = _define(
    "losses({}, Tensor tags) -> Tensor",
    lambda lattice, tags: [lattice.loss(tags).astype(lattice.dtype)],
    lambda emissions, _: _reals(emissions, emissions.shape[:1]),
)
marginals = _define(
    "marginals({}) -> Tensor",
    lambda lattice: [lattice.marginals()],
    lambda emissions: _reals(emissions, emissions.shape),
)
viterbi = _define(
    "viterbi({}) -> Tensor",
    lambda lattice: [lattice.viterbi()],
    lambda emissions: [_tags(emissions)],
)
nbest = _define(
    "nbest({}, int n) -> (Tensor, Tensor)",
    _nbest,
    lambda emissions, n: [_tags(emissions, n), *_reals(emissions, (n, emissions.shape[0]))],
)


def _by_input(d_emissions: Tensor, d_chain: Tensor) -> tuple[Tensor | None, ...]:
    """Arrange the gradients by the inputs: four tensors of scores, then the mask and the tags."""
    if torch.is_grad_enabled():
        raise RuntimeError("fastcrf's CRF has no second derivatives, so create_graph must be off")
    return d_emissions, d_chain[:-2], d_chain[-2], d_chain[-1], None, None


def _keep_gradients(ctx: Any, inputs: Any, output: tuple[Tensor, ...]) -> None:
    ctx.mark_non_differentiable(*output[1:])
    ctx.set_materialize_grads(False)
    ctx.save_for_backward(*output[1:])


def _scale_gradients(ctx: Any, factor: Tensor | None, *_: None) -> tuple[Tensor | None, ...]:
    if factor is None:
        return (None,) * 7
    return *_by_input(*(factor * gradient for gradient in ctx.saved_tensors)), None


def _keep_inputs(ctx: Any, inputs: Any, output: Tensor) -> None:
    ctx.save_for_backward(*inputs)


def _sum_again(ctx: Any, weights: Tensor) -> tuple[Tensor | None, ...]:
    """Find the gradients of `losses` by running the lattice again, with a factor per sequence.

    The factors are the incoming gradients, which the forward pass does not know. Keeping each
    sequence's gradient for the transitions until then would take sequences x labels^2 numbers.
    """
    return _by_input(*total_loss(*ctx.saved_tensors, weights)[1:])


torch.library.register_autograd(
    total_loss, _scale_gradients, setup_context=_keep_gradients, lib=_LIBRARY
)
torch.library.register_autograd(losses, _sum_again, setup_context=_keep_inputs, lib=_LIBRARY)
