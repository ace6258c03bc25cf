"""The layer."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.autograd.forward_ad import unpack_dual

from ..labels.constraints import Constraints, are_explicit_constraints, pair_scores
from ..labels.ids import Label, is_ordered_items
from ..labels.schemes import SCHEMES
from ..lattice import LEFT_OUT
from . import operators

REDUCTIONS = ("none", "sum", "mean", "token_mean")


class CRF(nn.Module):  # type: ignore[misc]
    """A linear-chain CRF over a network's scores, with pytorch-crf's interface and parameters.

    `emissions` is (length, batch, tags), and `tags` and `mask` are (length, batch); with
    `batch_first`, the first two change places. A position whose mask is false, or whose tag is
    -100, is left out as if it had been deleted. A score of -inf forbids.

    Args:
        labels: The name of each tag, for the constraints. By default it is the tag's number.
        constraints: A scheme's name, or the (previous label, label) pairs to allow. They apply to
            everything but the likelihood.
    """

    def __init__(
        self,
        num_tags: int,
        batch_first: bool = False,
        *,
        labels: Sequence[Label] | None = None,
        constraints: Constraints = None,
    ) -> None:
        if num_tags <= 0:
            raise ValueError(f"num_tags must be at least 1, not {num_tags}")
        super().__init__()
        self.num_tags = num_tags
        self.batch_first = batch_first
        self.start_transitions = nn.Parameter(torch.empty(num_tags))
        self.end_transitions = nn.Parameter(torch.empty(num_tags))
        self.transitions = nn.Parameter(torch.empty(num_tags, num_tags))
        # Not a buffer: checkpoints lack it, and loaders leave such buffers uninitialised.
        self._penalties = _penalties(num_tags, labels, constraints)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        for parameter in (self.start_transitions, self.end_transitions, self.transitions):
            nn.init.uniform_(parameter, -0.1, 0.1)

    def extra_repr(self) -> str:
        return f"num_tags={self.num_tags}"

    def forward(
        self, emissions: Tensor, tags: Tensor, mask: Tensor | None = None, reduction: str = "sum"
    ) -> Tensor:
        """The log-likelihood of the tags, which training must negate.

        For partial labels, `tags` has the emissions' shape and is true for each tag that a position
        may have. `reduction` is "none", "sum", or the mean over sequences ("mean") or over the
        positions that are kept ("token_mean").
        """
        if reduction not in REDUCTIONS:
            raise ValueError(f"reduction must be one of {', '.join(REDUCTIONS)}, not {reduction!r}")
        chain = self.transitions, self.start_transitions, self.end_transitions
        if any(unpack_dual(scores).tangent is not None for scores in (emissions, *chain)):
            raise RuntimeError("fastcrf's CRF has no forward-mode derivatives")  # they would be 0
        emissions, mask, tags = self._batch_first(emissions, mask, tags)
        if reduction == "none":
            return -operators.losses(emissions, *chain, mask, tags)
        if torch.is_grad_enabled():
            total = operators.total_loss(emissions, *chain, mask, tags, None)[0]
        else:
            total = operators.losses(emissions, *chain, mask, tags).sum()
        if reduction == "token_mean":
            # These are counted as bool, as a sum in half precision would overflow.
            kept = (tags if tags.dim() == 2 else torch.zeros_like(tags[..., 0])).long() != LEFT_OUT
            return -total / (kept if mask is None else kept & mask.bool()).sum().clamp(min=1)
        return -total if reduction == "sum" else -total / max(len(emissions), 1)

    def decode(self, emissions: Tensor, mask: Tensor | None = None) -> list[list[int]]:
        """The best tags of each sequence, without the positions that are left out."""
        if torch.compiler.is_compiling():
            tags = operators.viterbi(*self._constrained(emissions, mask)).cpu().numpy()
        else:  # for one sentence, dispatching costs more than the work
            tags = operators.lattice_of(*self._constrained(emissions, mask)).viterbi()
        paths: list[list[int]] = (
            tags.tolist() if mask is None else [row[row != LEFT_OUT].tolist() for row in tags]
        )
        return paths

    def decode_tensor(self, emissions: Tensor, mask: Tensor | None = None) -> Tensor:
        """`decode` in the shape of `tags`, with -100 where a position is left out."""
        tags = operators.viterbi(*self._constrained(emissions, mask))
        return tags if self.batch_first else tags.T

    def marginals(self, emissions: Tensor, mask: Tensor | None = None) -> Tensor:
        """Each tag's probability, in the emissions' shape, with zeros where they are left out."""
        marginals = operators.marginals(*self._constrained(emissions, mask))
        return marginals if self.batch_first else marginals.transpose(0, 1)

    def nbest(self, emissions: Tensor, n: int, mask: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The n best results of `decode_tensor`, stacked, and their (n, batch) log probabilities.

        Where a sequence has fewer, the rest have -100 and -inf.
        """
        tags, log_probabilities = operators.nbest(*self._constrained(emissions, mask), n)
        return tags if self.batch_first else tags.transpose(1, 2), log_probabilities

    def _constrained(self, emissions: Tensor, mask: Tensor | None) -> list[Tensor | None]:
        """A lattice's tensors, outside the graph."""
        emissions, mask, _ = self._batch_first(emissions.detach(), mask, None)
        chain = [
            p.detach() for p in (self.transitions, self.start_transitions, self.end_transitions)
        ]
        if self._penalties is not None:
            extra = self._penalties.to(chain[0])
            chain = [
                chain[0] + extra[:-1, :-1],
                chain[1] + extra[-1, :-1],
                chain[2] + extra[:-1, -1],
            ]
        return [emissions, *chain, mask]

    def _batch_first(self, emissions: Tensor, *others: Tensor | None) -> list[Tensor]:
        shape = emissions.shape
        if len(shape) != 3 or shape[2] != self.num_tags:
            order = "batch, length" if self.batch_first else "length, batch"
            raise ValueError(f"emissions must be ({order}, {self.num_tags}), not {tuple(shape)}")
        for name, other in zip(("mask", "tags"), others, strict=True):
            if other is not None and other.shape[:2] != shape[:2]:
                raise ValueError(
                    f"{name} has the shape {tuple(other.shape)}, but emissions {tuple(shape)}"
                )
        inputs = self.transitions, self.start_transitions, self.end_transitions, *others
        if not emissions.is_meta and any(each is not None and each.is_meta for each in inputs):
            # PyTorch would run the operator's fake, whose results are uninitialised memory.
            raise RuntimeError(
                "the CRF's parameters, the tags or the mask are on the meta device, and so hold no "
                "numbers; load the parameters, or call to_empty and reset_parameters"
            )
        if self.batch_first:
            return [emissions, *others]
        return [None if each is None else each.transpose(0, 1) for each in (emissions, *others)]


def _penalties(
    num_tags: int, labels: Sequence[Label] | None, constraints: Constraints
) -> Tensor | None:
    """The pair table of schemes.py, with -inf for what is forbidden."""
    if labels is not None and not (
        is_ordered_items(labels) and len(labels) == len(set(labels)) == num_tags
    ):
        raise ValueError(f"labels must be a list of {num_tags} different names, in the tags' order")
    if constraints is None:
        return None
    if not are_explicit_constraints(constraints):
        raise ValueError(
            f"constraints must be None, one of {', '.join(SCHEMES)}, or a list of "
            f"(previous label, label) pairs, not {constraints!r}"
        )
    if labels is None and isinstance(constraints, str):
        raise ValueError(f"constraints={constraints!r} needs labels, the name of each tag")
    return torch.from_numpy(
        pair_scores(range(num_tags) if labels is None else labels, None, constraints)
    )
