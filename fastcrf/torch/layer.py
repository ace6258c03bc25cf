"""The CRF as a `torch.nn.Module`. It holds the parameters, and operators.py does the work."""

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

    `emissions` is (length, batch, tags), and `tags` and `mask` are (length, batch). A position
    whose mask is false, or whose tag is -100, is left out as if it had been deleted. A score of
    -inf forbids a tag. The work runs on the CPU, so tensors on a GPU are copied there and back.

    Args:
        num_tags: The number of tags.
        batch_first: Whether the batch comes before the length in every tensor's shape.
        labels: The name of each tag, for the constraints. By default it is the tag's number.
        constraints: A scheme's name such as "IOB2", which needs `labels`, or a list of the
            (previous label, label) pairs to allow. They apply to everything but the likelihood.

    Attributes:
        transitions: The (tags, tags) parameter whose [i, j] scores tag j after tag i.
        start_transitions: The (tags,) parameter that scores a sequence's first tag.
        end_transitions: The (tags,) parameter that scores a sequence's last tag.

    Example:
        >>> import torch
        >>> from fastcrf.torch import CRF
        >>> crf = CRF(3, batch_first=True, labels=["O", "B-PER", "I-PER"], constraints="IOB2")
        >>> emissions = torch.tensor([[[0.0, 2.0, 4.0], [0.0, 0.0, 4.0]]], requires_grad=True)
        >>> loss = -crf(emissions, torch.tensor([[1, 2]]))
        >>> loss.backward()
        >>> emissions.grad.shape
        torch.Size([1, 2, 3])
        >>> crf.decode(emissions)  # The constraints keep I-PER from coming first.
        [[1, 2]]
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
        # This is not registered as a buffer, because checkpoints lack it, and some loaders leave
        # such buffers uninitialised.
        self._penalties = _penalties(num_tags, labels, constraints)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw all the parameters anew, uniformly from -0.1 to 0.1."""
        for parameter in (self.start_transitions, self.end_transitions, self.transitions):
            nn.init.uniform_(parameter, -0.1, 0.1)

    def extra_repr(self) -> str:
        return f"num_tags={self.num_tags}"

    def forward(
        self, emissions: Tensor, tags: Tensor, mask: Tensor | None = None, reduction: str = "sum"
    ) -> Tensor:
        """Compute the log-likelihood of the tags. Negate it to get a loss.

        An emission that is NaN or over 1e30 makes the result and the gradients NaN, so that a
        gradient scaler skips the step.

        Args:
            emissions: The (length, batch, tags) scores, or (batch, length, tags) if `batch_first`.
            tags: The gold tags, in the emissions' first two dimensions. For partial labels, give
                it the emissions' whole shape, with true for each tag that a position may have.
            mask: False for the positions to leave out, in the emissions' first two dimensions.
            reduction: "none", "sum", the mean over sequences ("mean"), or the mean over the
                positions that are kept ("token_mean").

        Returns:
            A scalar, or a (batch,) tensor if `reduction` is "none".

        Example:
            >>> import torch
            >>> from fastcrf.torch import CRF
            >>> crf = CRF(2, batch_first=True)
            >>> emissions = torch.tensor([[[20.0, 0.0], [0.0, 10.0], [30.0, 0.0]]])
            >>> round(crf(emissions, torch.tensor([[0, 1, 0]])).exp().item(), 2)
            1.0
        """
        if reduction not in REDUCTIONS:
            raise ValueError(f"reduction must be one of {', '.join(REDUCTIONS)}, not {reduction!r}")
        chain = self.transitions, self.start_transitions, self.end_transitions
        if any(unpack_dual(scores).tangent is not None for scores in (emissions, *chain)):
            # Without this error, they would silently be 0.
            raise RuntimeError("fastcrf's CRF has no forward-mode derivatives")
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
        """Find the best tags of each sequence.

        Args:
            emissions: The (length, batch, tags) scores, or (batch, length, tags) if `batch_first`.
            mask: False for the positions to leave out, in the emissions' first two dimensions.

        Returns:
            A list of tags for each sequence, without the positions that are left out.

        Example:
            >>> import torch
            >>> from fastcrf.torch import CRF
            >>> crf = CRF(2, batch_first=True)
            >>> emissions = torch.tensor([[[20.0, 0.0], [0.0, 10.0], [30.0, 0.0]]])
            >>> crf.decode(emissions, mask=torch.tensor([[True, True, False]]))
            [[0, 1]]
        """
        if torch.compiler.is_compiling():
            tags = operators.viterbi(*self._constrained(emissions, mask)).cpu().numpy()
        else:  # This skips PyTorch's dispatcher, which costs more than decoding one sentence.
            tags = operators.lattice_of(*self._constrained(emissions, mask)).viterbi()
        paths: list[list[int]] = (
            tags.tolist() if mask is None else [row[row != LEFT_OUT].tolist() for row in tags]
        )
        return paths

    def decode_tensor(self, emissions: Tensor, mask: Tensor | None = None) -> Tensor:
        """Find the best tags as a tensor. Unlike `decode`, this compiles without a graph break.

        Args:
            emissions: The (length, batch, tags) scores, or (batch, length, tags) if `batch_first`.
            mask: False for the positions to leave out, in the emissions' first two dimensions.

        Returns:
            The int64 tags in the emissions' first two dimensions, with -100 where a position is
            left out.

        Example:
            >>> import torch
            >>> from fastcrf.torch import CRF
            >>> crf = CRF(2, batch_first=True)
            >>> emissions = torch.tensor([[[20.0, 0.0], [0.0, 10.0], [30.0, 0.0]]])
            >>> crf.decode_tensor(emissions, mask=torch.tensor([[True, True, False]])).tolist()
            [[0, 1, -100]]
        """
        tags = operators.viterbi(*self._constrained(emissions, mask))
        return tags if self.batch_first else tags.T

    def marginals(self, emissions: Tensor, mask: Tensor | None = None) -> Tensor:
        """Compute the probability of each tag at each position. The result has no gradient.

        Args:
            emissions: The (length, batch, tags) scores, or (batch, length, tags) if `batch_first`.
            mask: False for the positions to leave out, in the emissions' first two dimensions.

        Returns:
            A tensor in the emissions' shape, with zeros at the positions that are left out.

        Example:
            >>> import torch
            >>> from fastcrf.torch import CRF
            >>> crf = CRF(2, batch_first=True)
            >>> emissions = torch.tensor([[[20.0, 0.0], [0.0, 10.0], [30.0, 0.0]]])
            >>> crf.marginals(emissions).round().tolist()
            [[[1.0, 0.0], [0.0, 1.0], [1.0, 0.0]]]
        """
        marginals = operators.marginals(*self._constrained(emissions, mask))
        return marginals if self.batch_first else marginals.transpose(0, 1)

    def nbest(self, emissions: Tensor, n: int, mask: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Find the n best paths of each sequence, the best first.

        Args:
            emissions: The (length, batch, tags) scores, or (batch, length, tags) if `batch_first`.
            n: The number of paths.
            mask: False for the positions to leave out, in the emissions' first two dimensions.

        Returns:
            The n results in the shape of `decode_tensor`'s, stacked on a new first dimension, and
            their (n, batch) log probabilities. Where a sequence has fewer than n paths, the
            remaining ones have the tags -100 and the value -inf.

        Example:
            >>> import torch
            >>> from fastcrf.torch import CRF
            >>> crf = CRF(2, batch_first=True)
            >>> emissions = torch.tensor([[[20.0, 0.0], [0.0, 10.0], [30.0, 0.0]]])
            >>> tags, log_probabilities = crf.nbest(emissions, 2)
            >>> tags[:, 0].tolist()
            [[0, 1, 0], [0, 0, 0]]
        """
        tags, log_probabilities = operators.nbest(*self._constrained(emissions, mask), n)
        return tags if self.batch_first else tags.transpose(1, 2), log_probabilities

    def _constrained(self, emissions: Tensor, mask: Tensor | None) -> list[Tensor | None]:
        """Return the five tensors of a `Lattice`, detached and with the constraints added."""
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
        """Check the emissions, the mask and the tags, and return them with the batch first."""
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
    """Turn the constraints into scores to add, with -inf for what is forbidden.

    The result is (tags + 1, tags + 1), from previous tag to tag. Its last row stands for the start
    of a sequence, and its last column for the end. Without constraints it is None.
    """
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
