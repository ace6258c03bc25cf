"""The command destroys no file, and can read what it writes."""

import json
import os
import subprocess
import sys
import zipfile

import pytest

import fastcrf
from fastcrf import CRF, read_conll

from ..corpora.test_conll import CONLLU

NAMES = "Ann B-PER\nLee I-PER\nleft O\n\nBob B-PER\n"
FEATURES = "X\tw=a\tbias\nY\tw=b\tbias\n"
COMMAND = [sys.executable, "-m", "fastcrf"]


@pytest.mark.parametrize("option", ["--spans", "--marginals", "--nbest=2", "--sample=2"])
def test_answers_never_replace_their_input(run, train, write, tmp_path, option):
    model, path = train(NAMES), write(NAMES)
    (tmp_path / "link").symlink_to(path)
    for output in (path, tmp_path / "link"):
        assert "would overwrite" in run("tag", "-m", model, path, "-o", output, option, status=1)
    assert path.read_text() == NAMES


@pytest.mark.parametrize("text, format", [(FEATURES, "features"), ("我们 喜欢\n", "segmented")])
def test_labels_or_words_alone_never_replace_their_input(run, train, write, text, format):
    model, path = train(text, "--format", format), write(text)
    assert "would overwrite" in run("tag", "-m", model, path, "-o", path, status=1)
    assert path.read_text("utf-8") == text


def test_a_redirection_does_not_hide_the_input(train, write):
    model, path = train(NAMES), write(NAMES)
    with open(path) as source, open(path, "a") as appended:
        for arguments, streams in [
            (["tag", "-m", model, "--spans", "-o", path], {"stdin": source}),
            (["train", "-", "-m", path], {"stdin": source}),
            (["tag", "-m", model, path], {"stdout": appended}),
            (["train", path, "-m", "/dev/stdout"], {"stdout": appended}),
        ]:
            done = subprocess.run([*COMMAND, *arguments], stderr=subprocess.PIPE, **streams)
            assert b"would overwrite" in done.stderr
    assert path.read_text() == NAMES


def test_conllu_is_filled_in_place_only_where_it_is_blank(run, train, write):
    model = train(CONLLU, "--label", "xpos")
    path = write(CONLLU.replace("\tsp\t", "\t_\t"))
    run("tag", "-m", model, path, "-o", path)
    assert path.read_bytes().decode() == CONLLU
    path = write(gold := CONLLU.replace("\tsp\t", "\tgold\t"))
    assert "the xpos 'gold'" in run("tag", "-m", model, path, "-o", path, status=1)
    assert path.read_bytes().decode() == gold


def test_a_model_replaces_only_a_model_or_an_empty_file(run, train, write, tmp_path):
    model, data = train(NAMES), write(NAMES)
    with zipfile.ZipFile(archive := tmp_path / "notes.docx", "w") as packed:
        packed.writestr("header.npy", "my notes")
    for precious in (write(NAMES, "a.conll"), write("oslo\n", "cities.txt"), archive):
        content = precious.read_bytes()
        for arguments in (["train", data, "-m"], ["tune", data, "-m"], ["convert", model]):
            assert "is not a model" in run(*arguments, precious, status=1)
        assert precious.read_bytes() == content
    for old in (model, write("", "empty"), write(model.read_bytes()[:500], "cut short")):
        run("train", data, "-m", old)
        assert fastcrf.load(old).classes_ == ["B-PER", "I-PER", "O"]


def test_only_a_model_replaces_a_model(run, train, write):
    model = train(NAMES)
    other = write(model.read_bytes(), "other")
    assert "overwrite the model" in run("inspect", "--html", other, model, status=1)
    assert "overwrite the model" in run("tag", "-m", model, write(NAMES), "-o", other, status=1)


def test_a_dash_is_standard_output(run, train, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run("tag", "-m", train(NAMES), write("Bob\n"), "-o", "-") == "Bob B-PER\n"
    assert not os.path.exists("-")


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/stdout")
def test_a_log_that_is_appended_to_is_kept(train, write):
    arguments = ["tag", "-m", train(NAMES), write("Bob\n"), "-o", "/dev/stdout"]
    with open(log := write("before\n", "log"), "a") as stream:
        subprocess.run([*COMMAND, *arguments], stdout=stream, check=True)
    assert log.read_text() == "before\nBob B-PER\n"


def test_a_comment_stays_a_comment_in_the_wider_table(run, train, write):
    tagged = run("tag", "-m", train(NAMES), write("# doc 1\nBob B-PER\n\n# the end\n"))
    assert tagged == "# doc 1 #\nBob B-PER B-PER\n\n# the end #\n"
    assert read_conll(write(tagged)).labels == [["B-PER"]]


def test_boundaries_are_as_wide_as_the_rows(run, train, write):
    text = "-DOCSTART-\n\nBob B-PER\n-X- O\nBob B-PER\n-DOCSTART- O\n"
    tagged = run("tag", "-m", train(NAMES), write(text))
    assert {len(line.split()) for line in tagged.splitlines() if line} == {3}
    report = json.loads(run("eval", write(tagged), "--json"))
    assert (report["n_tokens"], report["n_sequences"]) == (2, 2)


def test_a_label_with_a_space_gets_tabs(run, write, tmp_path):
    CRF().fit([["Ann", "left"]], [["B-First Name", "O"]]).save(model := tmp_path / "model")
    assert run("tag", "-m", model, write("Ann\nleft\n")) == "Ann\tB-First Name\nleft\tO\n"
    assert run("tag", "-m", model, write("Ann  O\n")) == "Ann\tO\tB-First Name\n"
    CRF().fit([["Ann", "left"]], [["a\tb", "O"]]).save(model)
    assert "cannot hold the label" in run("tag", "-m", model, write("Ann\n"), status=1)


@pytest.mark.parametrize("separator", [" ", "\t"])
@pytest.mark.parametrize(
    "text", ["Ann Lee left Oslo .\n", "Bob left at noon\nAnn did not go , no\n"]
)
def test_raw_sentences_are_not_taken_for_tokens(run, train, write, separator, text):
    model = train((NAMES + ". .\n").replace(" ", separator))
    assert "--text" in run("tag", "-m", model, write(text), status=1)
    with pytest.raises(ValueError, match="tag_text"):
        fastcrf.load(model).predict(read_conll(write(text), label=None))
    lines = run("tag", "-m", model, write(text), "--separator", "tab").splitlines()
    assert [line.split("\t")[0] for line in lines] == text.splitlines()


@pytest.mark.parametrize("text", ["w=b\tbias\n\nw=a\tbias\n", "w=b\n\nw=a\n", "\tw=b\n\n\tw=a\n"])
def test_a_feature_file_without_labels_keeps_its_first_attribute(run, train, write, text):
    model, path = train(FEATURES.replace("\nY", "\n\nY"), "--format", "features"), write(text)
    assert run("tag", "-m", model, path) == "Y\n\nX\n\n"
    assert "has no labels" in run("eval", "-m", model, path, status=1)
    crf = fastcrf.load(model)
    assert crf.predict(fastcrf.read_features(path)) == [["Y"], ["X"]]
    assert crf.predict(list(fastcrf.read_features(path, labelled=False))) == [["Y"], ["X"]]
    with pytest.raises(ValueError, match=r"labelled=False|no attributes follow"):
        crf.predict(list(fastcrf.read_features(path)))


def test_half_an_emoji_is_tagged_and_kept(run, train, write):
    path = write('{"text": "\\ud83d Bob left", "label": [[2, 5, "PER"]]}\n', "data.jsonl")
    model = train(path.read_text(), name="train.jsonl")
    record = json.loads(run("tag", "-m", model, path))
    assert (record["text"], record["spans"][0]["text"]) == ("\ud83d Bob left", "Bob")
    assert fastcrf.load(model).tag_text(record["text"])[0][:2] == (2, 5)


def test_control_characters_do_not_reach_a_terminal(run, train, write, monkeypatch):
    text = "a B-\x1b[2J\nb O\n"
    model, path = train(text), write(text)
    shown = [run("eval", "-m", model, path), run("inspect", model)]
    shown.append(str(fastcrf.load(model).explain(["a"])))
    spans = write('{"text": "a", "label": [[0, 5, "\\u001b[2J"]]}', "data.jsonl")
    shown.append(run("eval", "-m", model, spans, status=1))
    assert run("tag", "-m", model, path).count("\x1b") == 2  # A file gets the labels as they are.
    monkeypatch.setattr(sys.stdout.buffer, "isatty", lambda: True)
    shown.append(run("tag", "-m", model, path))
    assert all("[2J" in each and "\x1b" not in each for each in shown)


def test_update_adds_to_a_model(run, write, demo_crf, demo_dir, tmp_path):
    demo_crf.save(old := tmp_path / "old")
    more, new = write("She O\nplays O\nzither B-THING\n\n" * 40), tmp_path / "new"
    assert "--update" in run("train", more, "-m", new, "--warm-start", old, status=1)
    run("train", more, "-m", new, "--update", old)
    crf, test = fastcrf.load(new), read_conll(demo_dir / "test.conll")
    assert crf.predict_single(["She", "plays", "zither"])[-1] == "B-THING"
    assert crf.score(test) > demo_crf.score(test) - 0.02
    assert "no --dev" in run("train", more, "-m", new, "--update", old, "--dev", more, status=1)
