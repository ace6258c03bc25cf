"""What the two neural examples share: their options, their data and the training loop."""

import argparse
import random
import time
from typing import NamedTuple

import torch
from torch import Tensor, nn

import fastcrf
from fastcrf.lattice import LEFT_OUT
from fastcrf.torch import CRF

BATCH_SIZE = 32


class Sentence(NamedTuple):
    words: list[str]
    labels: list[str]


def parser_with_data(description: str | None, epochs: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("train", nargs="?", default=fastcrf.DEMO_DATA / "train.conll")
    parser.add_argument("test", nargs="?", default=fastcrf.DEMO_DATA / "test.conll")
    parser.add_argument("--encoding", default="utf-8")
    parser.add_argument("--sentences", type=int, help="use only so many of each file")
    parser.add_argument("--epochs", type=int, default=epochs)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--constraints", metavar="SCHEME", help="such as IOB2 (default: none)")
    return parser


def read_data(options: argparse.Namespace) -> tuple[list[Sentence], list[Sentence], list[str]]:
    """The training and test sentences, and the training labels."""
    train, test = (
        [
            Sentence([row[0] for row in sentence], sentence.labels)
            for sentence in fastcrf.read_conll(path, encoding=options.encoding)[: options.sentences]
        ]
        for path in (options.train, options.test)
    )
    return train, test, sorted({label for sentence in train for label in sentence.labels})


class Softmax(nn.Module):
    """The same calls as the CRF's, with each position on its own."""

    def forward(self, emissions: Tensor, tags: Tensor, reduction: str) -> Tensor:
        total = nn.functional.cross_entropy(emissions.transpose(1, 2), tags, reduction="sum")
        return -total / (len(tags) if reduction == "mean" else 1)

    def decode(self, emissions: Tensor, mask: Tensor) -> list[list[int]]:
        return [row[kept].tolist() for row, kept in zip(emissions.argmax(2), mask, strict=True)]


def train_and_score(
    network: nn.Module,
    head: CRF | Softmax,
    optimiser: torch.optim.Optimizer,
    data: tuple[list[Sentence], list[Sentence], list[str]],
    epochs: int,
) -> fastcrf.Report:
    """`network` maps lists of words to emissions, and to a mask with one position for each word."""
    train, test, labels = data
    ids = {label: index for index, label in enumerate(labels)}
    # Sentences of like length make a batch with little padding.
    batches = _batches(sorted(train, key=lambda sentence: len(sentence.words)))
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, epochs * len(batches))
    for epoch in range(1, epochs + 1):
        start, total = time.perf_counter(), 0.0
        network.train()
        for batch in random.sample(batches, len(batches)):
            emissions, mask = network([sentence.words for sentence in batch])
            tags = torch.full(mask.shape, LEFT_OUT)
            tags[mask] = torch.tensor([ids[label] for each in batch for label in each.labels])
            loss = -head(emissions, tags, reduction="mean")
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
            total += loss.item()
        print(
            f"epoch {epoch}: loss {total / len(batches):.3f}, {time.perf_counter() - start:.0f} s"
        )

    network.eval()
    predicted = []
    with torch.no_grad():
        for batch in _batches(test):
            paths = head.decode(*network([sentence.words for sentence in batch]))
            predicted += [[labels[index] for index in path] for path in paths]
    return fastcrf.evaluate([sentence.labels for sentence in test], predicted)


def _batches(sentences: list[Sentence]) -> list[list[Sentence]]:
    return [sentences[at : at + BATCH_SIZE] for at in range(0, len(sentences), BATCH_SIZE)]
