"""From annotated or segmented text to entities and words in raw text."""

import io
import json
import pickle
import random
import re

import pytest

import fastcrf
from fastcrf import CRF, read_conll, read_segmented, read_spans

from ..corpora.test_tokenizers import random_text

TEXT = "Ann Lee left Oslo."
SEGMENTED = "我们 喜欢\u3000北京大学 。\n\n他  喜欢\t我们 。\n"


def lines(*records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def saved_and_loaded(crf):
    crf.save(stream := io.BytesIO())
    return fastcrf.load(stream.getvalue())


@pytest.mark.parametrize(
    "record",
    [
        {"text": TEXT, "spans": [], "label": [[13, 17, "LOC"], [0, 7, "PER"]]},
        {"data": TEXT, "labels": [[0, 8, " PER"], [12, 17, "LOC"], [12, 17, "LOC"]]},
        {
            "text": TEXT,
            "label": "news",
            "answer": "accept",
            "spans": [
                {"start": 0, "end": 7, "label": "PER", "text": "Ann Lee"},
                {"start": 13, "end": 17, "type": "LOC"},
            ],
        },
        {
            "text": TEXT,
            "entities": [
                {"start_offset": 0, "end_offset": 7, "label": "PER"},
                {"start_offset": 13, "end_offset": 17, "label": "LOC"},
            ],
        },
    ],
)
def test_each_tools_export(record, write):
    text = lines(record, {"text": "no", "answer": "reject"}, {"text": "a\u2028b"})
    for content in (text, "\ufeff" + text.replace("\n", "\r\n\r\n").rstrip()):
        first, second = read_spans(write(content))
        assert first.tokens == ["Ann", "Lee", "left", "Oslo", "."]
        assert first.labels == ["B-PER", "I-PER", "O", "B-LOC", "O"]
        assert (second.tokens, second.labels) == (["a", "b"], ["O", "O"])


def test_offsets_that_count_utf_16_units_are_noticed(write):
    for text in ("🙂 Ann left", "🙂 Ann"):
        path = write(lines({"text": text, "label": [[3, 6, "PER"]]}))
        (sentence,) = read_spans(path)
        assert [sentence] == list(read_spans(path, offsets="utf-16"))
        assert (sentence.tokens[:2], sentence.labels[:2]) == (["🙂", "Ann"], ["O", "B-PER"])
    path = write(lines({"text": "🙂 Ann left", "label": [[2, 5, "PER"]]}))
    assert read_spans(path).labels == [["O", "B-PER", "O"]]


def test_ends_that_are_all_one_short_get_a_warning(write):
    with pytest.warns(UserWarning, match="10 of 10 spans .* 'Ann Le' on line 1"):
        list(read_spans(write(lines({"text": TEXT, "label": [[0, 6, "PER"]]}) * 10)))


def test_a_span_splits_the_token_that_it_cuts(write):
    (sentence,) = read_spans(
        write(lines({"text": "xAnnOslos y", "label": [[1, 4, "P"], [4, 8, 7]]}))
    )
    assert sentence.tokens == ["x", "Ann", "Oslo", "s", "y"]
    assert sentence.labels == ["O", "B-P", "B-7", "O", "O"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"text": "ab c", "label": [[0, 2, "X"], [1, 4, "Y"]]}', r"1-4 \(Y\) overlaps .* 0-2"),
        ('{"text": "ab c", "label": [[0, 2, "X"], [0, 2, "Y"]]}', "overlaps"),
        ('{"text": "ab c", "label": [[3, 5, "X"]]}', "outside the text's 4 characters"),
        ('{"text": "ab c", "label": [[2, 3, "X"]]}', "holds no token"),
        ('{"text": "ab c", "label": [[0, 2, ""]]}', "is not a span"),
        ('{"text": "ab c", "label": ["positive"]}', "is not a span"),
        (
            '{"text": "xab c", "spans": [{"start":2,"end":4,"label":"X","text":"ab"}]}',
            "should be 'ab'",
        ),
        ('{"text": "ab c", "label": "[[0, 2, 1]]"}', "must be a list of spans"),
        ('{"text": "ab c", "entities": {"X": [0, 2]}}', "must be a list of spans"),
        ('[{"text": "ab"}]', "expected one object"),
        ('{"tokens": ["ab"]}', "expected one object"),
        ("{", "not a whole JSON object"),
        pytest.param("[" * 100_000, "not a whole JSON object", id="deep"),
    ],
)
def test_a_bad_line_is_named(line, message, write):
    with pytest.raises(ValueError, match=f"data.txt, line 3: .*{message}"):
        list(read_spans(write('{"text": ""}\n\n' + line)))


@pytest.mark.filterwarnings("ignore:.*spans do not start and end")
@pytest.mark.parametrize("tokenizer", ["words", "characters", str.split])
def test_offsets_always_cut_out_the_entity(tokenizer, write):
    rng, records = random.Random(0), []
    for _ in range(300):
        text = random_text(rng)
        cuts = sorted(rng.sample(range(len(text) + 1), (len(text) + 1) // 6 * 2))
        spans = [[a, b, rng.choice("XY")] for a, b in zip(cuts[::2], cuts[1::2], strict=True)]
        records.append({"text": text, "label": [s for s in spans if "a" in text[s[0] : s[1]]]})
    corpus = read_spans(write(lines(*records)), tokenizer=tokenizer, offsets="code-points")
    for sentence, record in zip(corpus, records, strict=True):
        for (start, end), label in zip(sentence.bounds, sentence.labels, strict=True):
            around = [kind for a, b, kind in record["label"] if a <= start and end <= b]
            assert around == [label[2:]] * (label != "O")
        assert sum(label[0] == "B" for label in sentence.labels) == len(record["label"])

    crf = CRF(label_bias={"O": -4}).fit(corpus)
    texts = [random_text(rng) for _ in range(500)]
    found = list(crf.tag_texts(iter(texts), split=None))
    assert sum(map(len, found)) > 100
    for text, entities in zip(texts, found, strict=True):
        bounds = fastcrf.tokenize(text, tokenizer)
        (spans,) = crf.predict_spans([[text[a:b] for a, b in bounds]])
        for entity, span in zip(entities, spans, strict=True):
            assert text[entity.start : entity.end] == entity.text == entity.text.strip()
            assert entity[:3] == (bounds[span.start][0], bounds[span.end - 1][1], span.type)
            assert entity.probability == pytest.approx(span.probability, abs=1e-6)


def test_the_model_remembers_its_tokenizer(write):
    path = write(lines({"text": "ab cd", "label": [[0, 2, "X"]]}))
    for tokenizer in ("characters", re.compile(r"[A-Z]+", re.IGNORECASE)):
        crf = CRF().fit(read_spans(path, tokenizer=tokenizer))
        assert saved_and_loaded(crf).tokenizer_ == tokenizer
        assert CRF().partial_fit(read_spans(path, tokenizer=tokenizer)).tokenizer_ == tokenizer
        (sentence,) = read_spans(path, tokenizer=tokenizer)
        assert (
            CRF().fit([sentence.tokens], [sentence.labels], warm_start=crf).tokenizer_ == tokenizer
        )
    assert saved_and_loaded(crf.set_params(tokenizer="words")).tokenizer_ == "words"


def test_a_function_is_pickled_but_never_saved_or_replaced(write):
    path = write(lines({"text": "a-b c", "label": [[0, 3, "X"]]}))
    crf = CRF(c2=0.01).fit(read_spans(path, tokenizer=str.split))
    assert pickle.loads(pickle.dumps(crf)).tag_text("a-b c")[0].text == "a-b"
    loaded = saved_and_loaded(saved_and_loaded(crf))
    with pytest.raises(ValueError, match=r"str\.split.*set crf\.tokenizer"):
        loaded.tag_text("a-b c")
    assert loaded.set_params(tokenizer=str.split).tag_text("a-b c") == crf.tag_text("a-b c")


@pytest.mark.parametrize(
    ("words", "tokenizer"),
    [("北 京 1", "characters"), ("long - term", "words"), ("Ann -- Saint-Denis", "hyphenated")],
)
def test_ready_tokens_suggest_a_tokenizer(words, tokenizer):
    assert CRF().fit([words.split()], [["B-X", "O", "O"]]).tokenizer_ == tokenizer


def test_a_label_studio_file_trains_and_tags_bare_words(write):
    rows = "Ann -X- _ B-PER\nLee -X- _ I-PER\nleft -X- _ O\n. -X- _ O\n\n"
    crf = CRF().fit(read_conll(write("-DOCSTART- -X- O\n" + rows * 5)))
    assert crf.predict_single(["Ann", "Lee", "left"]) == ["B-PER", "I-PER", "O"]
    assert [entity.text for entity in crf.tag_text("Ann  Lee left.")] == ["Ann  Lee"]
    assert crf.tag_text("") == crf.tag_text(" \n") == []


def test_what_cannot_read_raw_text_says_why(demo_crf, write):
    with pytest.raises(TypeError, match="reads attributes"):
        CRF().fit([[["a"], ["b"]]], [["X", "Y"]]).tag_text("a")
    with pytest.raises(ValueError, match=r"columns=\[0\]"):
        CRF().fit(read_conll(write("a N X\nb V Y\n"))).tag_text("a")
    with pytest.raises(TypeError, match="must be a str, not a list"):
        demo_crf.tag_text(["a"])
    with pytest.raises(TypeError, match="list of texts"):
        list(demo_crf.tag_texts("a"))
    with pytest.raises(ValueError, match="does not segment"):
        demo_crf.segment("a")


def test_segmentation(write):
    corpus = read_segmented(write(SEGMENTED))
    assert list(map("".join, corpus.labels)) == ["BEBEBMMES", "SBEBES"]
    crf = saved_and_loaded(CRF(c2=0.01).fit(corpus))
    assert (crf.scheme_, crf.tokenizer_) == ("BMES", "characters")
    assert crf.segment("他喜欢北京大学。") == ["他", "喜欢", "北京大学", "。"]
    assert crf.segment("喜\u3000欢") == ["喜", "欢"]
    rng = random.Random(0)
    texts = [random_text(rng) for _ in range(300)]
    for text, words in zip(texts, crf.segment_texts(texts), strict=True):
        assert re.sub("[\\s\u200b\0]", "", text) == "".join(words).replace("\0", "")


LETTER = "Maria Lopez\r\n\r\nAnna Berg\n \nMadrid\nLisbon\n\nThe train left."


def test_entities_end_at_a_blank_line(demo_crf):
    assert any(
        "\n \n" in e.text or "\r\n\r\n" in e.text for e in demo_crf.tag_text(LETTER, split=None)
    )
    found = demo_crf.tag_text(LETTER)
    assert [entity.text for entity in found[:2]] == ["Maria Lopez", "Anna Berg"]
    assert all(LETTER[entity.start : entity.end] == entity.text for entity in found)


@pytest.mark.parametrize("split", ["lines", str.splitlines, re.compile(".+")])
def test_a_text_can_be_split_at_lines_or_by_a_function(demo_crf, split):
    expected = [
        (LETTER.index(line) + entity.start, entity.text)
        for line in LETTER.splitlines()
        for entity in demo_crf.tag_text(line)
    ]
    letter, empty = demo_crf.tag_texts([LETTER, ""], split=split)
    assert ([(entity.start, entity.text) for entity in letter], empty) == (expected, [])
    with pytest.raises(ValueError, match="split must be"):
        demo_crf.tag_text(LETTER, split="sentences")


@pytest.mark.parametrize("middle, crosses", [("\n\n", True), (" ", False)])
def test_an_entity_crosses_a_blank_line_only_if_one_did_in_training(write, middle, crosses):
    line = {"text": f"to Elm{middle}Road\n\nbye", "label": [[3, 10 + len(middle), "PLACE"]]}
    crf = fastcrf.CRF(c2=0.01).fit(fastcrf.read_spans(write(json.dumps(line))))
    crf.save(path := write(""))
    for each in (fastcrf.load(path), crf.partial_fit([["bye"]], [["O"]])):
        found = [entity.text for entity in each.tag_text("to Elm\n\nRoad\n\nbye")]
        assert ("Elm\n\nRoad" in found) == crosses
