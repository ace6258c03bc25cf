"""The PyTorch layer beside pytorch-crf, on random scores."""

from dataclasses import dataclass

from benchmarks.jobs import Result, Run
from benchmarks.measure import cost_of_call

SHAPES = {(32, 128, 9): 20, (32, 128, 37): 20, (1, 20, 9): 10, (8, 512, 100): 10}  # and targets
CALLS = 10  # times the run's repeats, as one is too short to warm up in


@dataclass(frozen=True)
class Layer:
    library: str
    shape: tuple[int, int, int]  # batch, length, labels
    decode: bool

    def measure(self, run: Run) -> Result:
        import torch
        import torchcrf

        import fastcrf.torch

        torch.manual_seed(0)
        n_rows, length, n_labels = self.shape
        module = fastcrf.torch if self.library == "fastcrf" else torchcrf
        crf = module.CRF(n_labels, batch_first=True)
        emissions = torch.randn(self.shape, requires_grad=True)
        tags = torch.randint(n_labels, (n_rows, length))
        lengths = torch.linspace(length, length / 2, n_rows)[torch.randperm(n_rows)]
        mask = torch.arange(length) < lengths[:, None]

        def train() -> None:
            emissions.grad = None
            crf.zero_grad()
            (-crf(emissions, tags, mask)).backward()

        call = (lambda: crf.decode(emissions, mask)) if self.decode else train
        with torch.set_grad_enabled(not self.decode):
            _, cost = cost_of_call(call, CALLS * run.repeat)
        return Result(self.library, cost)
