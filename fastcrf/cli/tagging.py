"""What `fastcrf tag` writes."""

from __future__ import annotations

import codecs
import json
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator, Set
from itertools import tee
from os.path import realpath
from typing import Any

from ..corpora.annotate import annotate
from ..corpora.corpus import Sentence
from ..estimator import Estimator
from ..features.blocks import LabelSequences, Sequences
from ..labels import Label, PartialLabel
from . import inputs


def tagged_text(tagger: Estimator, options: Namespace) -> Iterable[str]:
    def predict(sentences: Iterable[Sentence]) -> Iterator[list[Label]]:
        return tagger.predictor_.decode(*_with_allowed(tagger, options, sentences))

    sentences: Iterable[Sentence]
    wants_json = options.spans or options.marginals or {options.nbest, options.sample} != {None}
    format = inputs.format_of(options, tagger)
    if options.text or options.segment or format in ("spans", "segmented"):
        if wants_json or options.force:
            raise ValueError(
                "raw text takes none of --force, --spans, --marginals, --nbest, --sample"
            )
        return _from_raw_text(
            tagger, options, segment=options.segment or (format == "segmented" and not options.text)
        )
    if format == "features":
        sentences = inputs.labelled_corpus(options, tagger)
        if not wants_json:
            return ("\n".join(map(str, tags)) + "\n\n" for tags in predict(sentences))
    else:
        label = inputs.forced_column(options, tagger) if options.force else None
        sentences = reader = inputs.column_reader(options, tagger, label)
        if not wants_json:
            return annotate(reader, predict, inputs.conllu_target(options, tagger))
    X, allowed = _with_allowed(tagger, options, sentences)
    if options.marginals:
        return _marginal_lines(tagger, X, allowed)
    return (json.dumps(answer) + "\n" for answer in _answers(tagger, options, X, allowed))


def label_finder(tagger: Estimator) -> Callable[[Label], Label]:
    """From a label as a file or an option spells it, to the model's own, which may be an int."""
    labels = {str(label): label for label in getattr(tagger, "classes_", [])}
    return lambda text: labels.get(str(text), text)


def _from_raw_text(tagger: Estimator, options: Namespace, *, segment: bool) -> Iterator[str]:
    if segment:
        texts = (record["text"] for record in inputs.raw_records(options))
        yield from (" ".join(words) + "\n" for words in tagger.segment_texts(texts))
        return
    records, to_tag = tee(inputs.raw_records(options))
    in_place = options.output and realpath(options.output) == realpath(options.files[0])
    # JSON's escapes are needed only for characters that the encoding lacks.
    escaped = not codecs.lookup(options.encoding).name.startswith("utf")
    found = tagger.tag_texts(record["text"] for record in to_tag)
    for record, entities in zip(records, found, strict=True):
        if in_place and record.get("spans"):
            raise ValueError(f'the output would overwrite the "spans" of {options.output}')
        record["spans"] = [entity._asdict() for entity in entities]
        yield json.dumps(record, ensure_ascii=escaped) + "\n"


def _with_allowed(
    tagger: Estimator, options: Namespace, sentences: Iterable[Sentence]
) -> tuple[Sequences, LabelSequences | None]:
    if not options.force:
        return sentences, None
    find = label_finder(tagger)

    def allowed(label: PartialLabel) -> PartialLabel:
        if isinstance(label, Set):
            return set(map(find, label))
        return None if label is None else find(label)

    sentences, labelled = tee(sentences)
    return sentences, (list(map(allowed, sentence.labels or [])) for sentence in labelled)


def _marginal_lines(
    tagger: Estimator, X: Sequences, allowed: LabelSequences | None
) -> Iterator[str]:
    """`json` would spend several times as long, on digits that float32 does not have."""
    keys = (json.dumps(str(label)).replace("%", "%%") for label in tagger.classes_)
    row = "{" + ", ".join(f"{key}: %.7g" for key in keys) + "}"
    for shares in tagger.predictor_.marginals(X, allowed):
        rows = ", ".join([row] * len(shares)) % tuple(shares.ravel().tolist())
        yield f'{{"marginals": [{rows}]}}\n'


def _answers(
    tagger: Estimator, options: Namespace, X: Sequences, allowed: LabelSequences | None
) -> Iterator[dict[str, Any]]:
    predictor = tagger.predictor_
    if options.spans:
        for spans in predictor.spans(X, allowed):
            yield {"spans": [span._asdict() for span in spans]}
    elif options.nbest is not None:
        for paths in predictor.best_paths(X, options.nbest, allowed):
            yield {"nbest": [path._asdict() for path in paths]}
    else:
        for samples in predictor.samples(X, options.sample, options.random_state, allowed):
            yield {"samples": samples}
