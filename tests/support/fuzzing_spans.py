"""Feed `read_spans` damaged exports. It may raise ValueError; what it accepts must then work."""

import io
import json
import tempfile
import zipfile
from copy import deepcopy
from pathlib import Path

from fastcrf import read_spans
from fastcrf.corpora.spans import OFFSETS, OVERLAPS, looks_like_spans

TEXT = "😀 Ann Lee\r\nleft Zoe\u0308"
VALUE = {"start": 2, "end": 9, "text": "Ann Lee", "labels": ["PER"]}
ANNOTATION = {
    "completed_by": {"id": 1, "email": "a@example.com"},
    "ground_truth": False,
    "was_cancelled": False,
    "result": [{"from_name": "label", "to_name": "body", "value": VALUE}],
}
ROW = {"id": 1, "body": TEXT, "label": [VALUE], "annotator": 1, "annotation_id": 1}
ASKED = {"start": 2, "end": 5, "label": "PER", "answer": "accept", "score": 0.5}
TOKENS = [{"start": 2, "end": 5, "text": "Ann"}]
EXPORTS = [
    [{"id": 1, "data": {"body": TEXT, "url": "x"}, "annotations": [ANNOTATION, ANNOTATION]}],
    [ROW, ROW | {"annotator": 2}, {"id": 2, "body": "Bob"}],
    [[TEXT, {"entities": [[3, 6, "PER"]]}], ["Bob", {"entities": []}]],
    [{"text": TEXT, "label": {"PER": {"Ann": [[2, 4]]}}}],
    [{"text": TEXT, "spans": [ASKED], "tokens": TOKENS, "answer": "accept", "_view_id": "ner"}] * 2,
    [{"text": TEXT, "label": [[2, 9, "PER"], [6, 9, "X"]], "ner": [[2, 5, "PER"]]}],
]
ANN = "T1\tPER 2 9\tAnn Lee\nT2\tX 2 5;11 15\tAnn left\nR1\tIs Arg1:T1 Arg2:T2\n"


def exports(rng):
    # This import is late, because that module lists this function among its parsers.
    from .fuzzing import accepted, damaged, overwritten, with_another_value

    items = json.loads(json.dumps(rng.choice(EXPORTS)))
    for _ in range(rng.choice([0, 1, 1, 2])):
        items = deepcopy(with_another_value(items, rng))
    assert looks_like_spans(items) in (True, False)
    data = json.dumps(items, indent=rng.choice([None, 1])).encode()
    options = {
        "key": rng.choice([None, None, None, "label"]),
        "overlaps": rng.choice(OVERLAPS),
        "offsets": rng.choice(["auto", rng.choice(OFFSETS)]),
        "annotator": rng.choice([None, None, None, 1]),
    }
    with tempfile.TemporaryDirectory() as folder:
        kind = rng.choice(["array", "array", "text", "zip", "brat"])
        if kind == "brat":
            files = {"a.txt": TEXT.encode(), "a.ann": ANN.encode()}
            name = rng.choice(list(files))
            for each, content in (files | {name: damaged(files[name], rng)}).items():
                Path(folder, each).write_bytes(content)
        elif kind == "zip":
            with zipfile.ZipFile(stream := io.BytesIO(), "w", rng.choice([0, 8])) as archive:
                archive.writestr(zipfile.ZipInfo("1.jsonl"), data, archive.compression)
            data = rng.choice([overwritten, damaged])(stream.getvalue(), rng)
        elif kind == "text":
            data = damaged(data, rng)
        (path := Path(folder, "export")).write_bytes(data)
        source = folder if kind == "brat" else rng.choice([path, io.BytesIO(data)])
        sentences = accepted(lambda: list(read_spans(source, **options)))
    assert all(len(sentence.labels) == len(sentence) for sentence in sentences or [])
    return bool(sentences)
