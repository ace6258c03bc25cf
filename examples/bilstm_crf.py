"""Train a BiLSTM on the words of a CoNLL file, once with a softmax head and once with a CRF."""

import random
from collections import Counter

import torch
from neural import Sentence, Softmax, parser_with_data, read_data, train_and_score
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence

from fastcrf.torch import CRF

SIZE = 100
UNKNOWN = 0


def parts_of(word: str) -> list[str]:
    """What a word's vector is the sum of, so that a new word has one too."""
    shape = word[0].isupper(), word.isupper(), any(map(str.isdigit, word)), "-" in word
    return [f"word {word.lower()}", f"end {word[-3:]}", f"tail {word[-2:]}", f"shape {shape}"]


class BiLstm(nn.Module):
    def __init__(self, train: list[Sentence], n_labels: int) -> None:
        super().__init__()
        counts = Counter(part for words, _ in train for word in words for part in parts_of(word))
        common = (part for part, count in counts.items() if count > 1)
        self.ids = {part: index for index, part in enumerate(common, UNKNOWN + 1)}
        self.embedding = nn.Embedding(len(self.ids) + 1, SIZE)
        nn.init.normal_(self.embedding.weight, std=0.1)
        self.lstm = nn.LSTM(SIZE, SIZE, batch_first=True, bidirectional=True)
        self.dropout = nn.Dropout(0.5)
        self.output = nn.Linear(2 * SIZE, n_labels)

    def forward(self, sentences: list[list[str]]) -> tuple[Tensor, Tensor]:
        lengths = torch.tensor(list(map(len, sentences)))
        rows = [torch.tensor(list(map(self._ids_of, words))) for words in sentences]
        ids = pad_sequence(rows, True, UNKNOWN)
        vectors = self.dropout(self.embedding(ids).sum(2))
        states, _ = self.lstm(pack_padded_sequence(vectors, lengths, True, enforce_sorted=False))
        emissions = self.output(self.dropout(pad_packed_sequence(states, True)[0]))
        return emissions, torch.arange(ids.shape[1]) < lengths[:, None]

    def _ids_of(self, word: str) -> list[int]:
        return [self.ids.get(part, UNKNOWN) for part in parts_of(word)]


def main() -> None:
    options = parser_with_data(__doc__, epochs=8).parse_args()
    train, _, labels = data = read_data(options)
    crf = CRF(len(labels), batch_first=True, labels=labels, constraints=options.constraints)
    for name, head in (("softmax", Softmax()), ("CRF", crf)):
        random.seed(options.seed)
        torch.manual_seed(options.seed)
        network = BiLstm(train, len(labels))
        for parameter in head.parameters():
            nn.init.zeros_(parameter)
        optimiser = torch.optim.Adam([*network.parameters(), *head.parameters()], 0.01, fused=True)
        report = train_and_score(network, head, optimiser, data, options.epochs)
        print(f"{name}: F1 {report.f1:.2%}, accuracy {report.accuracy:.2%}")


if __name__ == "__main__":
    main()
