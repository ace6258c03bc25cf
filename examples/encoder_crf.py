"""Fine-tune a Hugging Face encoder with a CRF on top, on a CoNLL file. It needs `transformers`.

Each word's label goes to its first subword. The other subwords, the special tokens and the padding
are holes in the mask, so the CRF's chain runs from word to word.
"""

import random

import torch
from neural import parser_with_data, read_data, train_and_score
from torch import Tensor, nn
from transformers import AutoModel, AutoTokenizer

from fastcrf.torch import CRF


class Encoder(nn.Module):
    def __init__(self, name: str, n_labels: int) -> None:
        super().__init__()
        self.tokenizer = AutoTokenizer.from_pretrained(name, add_prefix_space=True)
        self.body = AutoModel.from_pretrained(name)
        self.output = nn.Linear(self.body.config.hidden_size, n_labels)

    def forward(self, sentences: list[list[str]]) -> tuple[Tensor, Tensor]:
        # A word of only control characters has no subwords, and would lose its label.
        visible = [[self._visible(word) for word in words] for words in sentences]
        inputs = self.tokenizer(
            visible, is_split_into_words=True, padding=True, return_tensors="pt"
        )
        if inputs.input_ids.shape[1] > self.tokenizer.model_max_length:
            raise ValueError("a sentence has more subwords than the encoder takes; split it")
        mask = torch.zeros(inputs.input_ids.shape, dtype=torch.bool)
        for row, words in enumerate(sentences):
            mask[row, [inputs.word_to_tokens(row, at).start for at in range(len(words))]] = True
        return self.output(self.body(**inputs).last_hidden_state), mask

    def _visible(self, word: str) -> str:
        return word if self.tokenizer.tokenize(word) else self.tokenizer.unk_token


def main() -> None:
    parser = parser_with_data(__doc__, epochs=3)
    parser.add_argument("--model", default="distilbert/distilbert-base-uncased")
    options = parser.parse_args()
    _, _, labels = data = read_data(options)
    random.seed(options.seed)
    torch.manual_seed(options.seed)
    network = Encoder(options.model, len(labels))
    crf = CRF(len(labels), batch_first=True, labels=labels, constraints=options.constraints)
    # What starts from nothing needs a far higher rate than what is pretrained.
    new = {"params": [*network.output.parameters(), *crf.parameters()], "lr": 3e-3}
    optimiser = torch.optim.AdamW([{"params": network.body.parameters()}, new], 1e-4, fused=True)
    print(train_and_score(network, crf, optimiser, data, options.epochs))


if __name__ == "__main__":
    main()
