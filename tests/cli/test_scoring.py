"""Files are scored against their gold labels, and never against the model's own predictions."""

import json

import pytest

import fastcrf
from fastcrf import CRF, read_conll, read_spans

from ..corpora.test_conll import CONLLU

GUESS = {"start": 0, "end": 3, "type": "LOC", "probability": 0.4, "text": "Ann"}


@pytest.fixture
def f1(run):
    return lambda *arguments: json.loads(run("eval", *arguments, "--json"))["f1"]


@pytest.fixture
def records(write):
    return lambda *lines, name="data.jsonl": write("\n".join(map(json.dumps, lines)), name)


@pytest.mark.parametrize("layout", ["{} {}", "{}\t{}", "{} NN {}"])
def test_a_tagged_column_file(run, f1, train, write, demo_dir, tmp_path, layout, recwarn):
    model = train("\n\n".join((demo_dir / "train.conll").read_text().split("\n\n")[:15]))
    lines = (demo_dir / "test.conll").read_text().splitlines()
    gold = write("\n".join(line and layout.format(*line.split()) for line in lines), "gold")
    crf, tagged = fastcrf.load(model), tmp_path / "tagged"
    truth = crf.evaluate(read_conll(demo_dir / "test.conll")).f1
    run("tag", "-m", model, gold, "-o", tagged, "--columns", 0)
    assert truth < 0.9 and f1(tagged) == f1(gold, tagged) == truth
    assert f1("-m", model, tagged, "--columns", 0) == crf.evaluate(read_conll(tagged)).f1 == truth
    assert bool(recwarn) == ("NN" in layout)  # Only that column is one that training lacked.


@pytest.mark.parametrize("tool", ["doccano", "prodigy", "sparse"])
def test_a_tagged_export(run, f1, train, records, demo_dir, tmp_path, tool):
    lines = list(map(json.loads, (demo_dir / "export.jsonl").read_text().splitlines()))
    for line in lines if tool == "prodigy" else ():
        spans = [dict(zip(["start", "end", "label"], s, strict=True)) for s in line.pop("label")]
        line |= {"answer": "accept"} | ({"spans": spans} if spans else {})
    for line in lines if tool == "sparse" else ():
        line["label"] = line["label"] if line["id"] % 3 == 0 and line["label"] else None
    model = train(records(*lines[:15]).read_text(), name="few.jsonl")
    gold, tagged, twice = records(*lines[15:]), tmp_path / "1.jsonl", tmp_path / "2.jsonl"
    run("tag", "-m", model, gold, "-o", tagged)
    run("tag", "-m", model, tagged, "-o", twice)
    truth = f1("-m", model, gold)
    assert truth < 0.9 and twice.read_text() == tagged.read_text()
    assert f1("-m", model, tagged) == f1(tagged) == f1(gold, tagged) == truth
    assert read_spans(tagged).labels == read_spans(gold).labels
    assert "no predicted spans" in run("eval", gold, status=1)


def test_two_files(run, f1, write):
    gold = write("Ann B-PER\nleft O\n\nBob B-PER\n", "gold")
    for predicted in ("Ann B-PER\nleft O\n\nBob O\n", "B-PER\nO\n\nO\n"):
        assert f1(gold, write(predicted)) == pytest.approx(2 / 3)
    assert "line 4: the text is not" in run(
        "eval", gold, write("Ann O\nleft O\n\nJo O\n"), status=1
    )
    assert "has 1 sequences" in run("eval", gold, write("Ann O\nleft O\n"), status=1)
    pair = write(CONLLU, "gold"), write(CONLLU.replace("\tsp\t", "\tx\t"))
    assert f1(*pair, "--label", "xpos") < f1(*pair, "--label", "upos") == 1
    assert "differ in xpos" in run("eval", *pair, status=1)
    pair = write("ab c d\n", "gold"), write("ab cd\n")
    assert f1(*pair, "--format", "segmented") == pytest.approx(0.4)


def test_an_annotation_beats_a_prediction(records):
    corrected = {"text": "Ann left", "spans": [GUESS], "label": [[0, 3, "PER"]]}
    removed, missed = corrected | {"label": []}, corrected | {"spans": []}
    expected = [["B-PER", "O"], ["B-PER", "O"], ["O", "O"]]
    assert read_spans(records(missed, corrected, removed)).labels == expected
    assert read_spans(records(corrected), key="spans").labels == [["B-LOC", "O"]]


def test_predictions_alone_train_but_do_not_score(records):
    path = records({"text": "Ann left", "spans": [GUESS]})
    crf = CRF().fit(read_spans(path))
    with pytest.raises(ValueError, match="line 1: its only spans are predictions"):
        crf.evaluate(read_spans(path))
    with pytest.raises(ValueError, match="only spans are predictions"):
        CRF().fit(read_spans(path), X_dev=read_spans(path))
    accepted = records({"text": "Ann left", "spans": [GUESS], "answer": "accept"})
    assert crf.evaluate(read_spans(accepted)).f1 == 1


@pytest.mark.parametrize("other", [{"spans": []}, {"label": [[0, 3, "LOC"]]}, {"label": []}])
def test_annotations_that_disagree_need_a_key(records, other):
    path = records({"text": "Ann left", "entities": [[0, 3, "PER"]]} | other)
    with pytest.raises(ValueError, match=r"line 1: .*'entities'.* hold different spans"):
        list(read_spans(path))
    assert read_spans(path, key="entities").labels == [["B-PER", "O"]]
    with pytest.raises(ValueError, match="no line has the key 'entity'"):
        list(read_spans(path, key="entity"))


def test_gold_spans_do_not_help_to_cut_the_text_that_is_scored(records):
    path = records({"text": "to Oslofjord", "label": [[3, 7, "LOC"]]}, {"text": "a fjord"})
    crf = CRF(c2=0.01).fit(read_spans(path), X_dev=read_spans(path))
    assert crf.predict(read_spans(path))[0] == ["O", "B-LOC", "O"]
    assert "Oslo" not in [entity.text for entity in crf.tag_text("to Oslofjord")]
    report = crf.evaluate(read_spans(path))
    assert report.correct == crf.dev_scores_[-1] == 0
    assert report.predicted == len(crf.tag_text("to Oslofjord"))
    assert fastcrf.tune(list(read_spans(path)) * 6, c1=0, c2=0.01).trials[0].f1 == 0


def test_a_correction_of_a_tagged_line_is_not_taken_for_a_prediction(records):
    line = {"text": "Ann left", "gold_spans": [], "spans": [{"start": 0, "end": 3, "label": "PER"}]}
    with pytest.raises(ValueError, match="'gold_spans' and 'spans' hold different"):
        list(read_spans(records(line | {"answer": "accept"})))


def test_predictions_count_code_points_whatever_the_gold_offsets_do(f1, records):
    line = {"text": "😀 Ann", "label": [[3, 6, "LOC"]]}
    tagged = records(line | {"spans": [GUESS | {"start": 2, "end": 5}]}, name="tagged.jsonl")
    assert f1(records(line), tagged, "--offsets=utf-16") == f1(tagged, "--offsets=utf-16") == 1


def test_the_summary_has_the_dev_score_of_the_weights_that_were_kept(demo_dir):
    train, dev = read_conll(demo_dir / "train.conll"), read_conll(demo_dir / "test.conll")
    for patience in (None, 100):
        crf = CRF("ap", patience=patience, max_iterations=8).fit(train[:30], X_dev=dev)
        assert crf.dev_scores_[-1] < max(crf.dev_scores_)
        assert f"), dev F1 {crf.evaluate(dev).f1:.2%}" in crf.summary_
