import json

import pytest

from fastcrf import read
from fastcrf.cli import main

from ..corpora.test_layouts import CORPUS, TAGS, as_read
from ..support.layouts import LAYOUTS


@pytest.fixture
def table(write):
    return write(LAYOUTS["pandas.csv"](CORPUS), "a.csv")


def test_inspect_shows_what_data_is_read_as(table, run):
    assert "words in 'tokens', label in 'tags'" in run("inspect", table)
    assert json.loads(run("inspect", table, "--json"))["n_tokens"] == 100


def test_convert_to_spans_and_back_to_columns(table, run, tmp_path):
    run("convert", table, spans := tmp_path / "a.jsonl", "--to", "spans")
    first = json.loads(spans.read_text().splitlines()[0])
    assert first == {"text": "Ann Lee left", "spans": [{"start": 0, "end": 7, "label": "PER"}]}
    run("convert", spans, columns := tmp_path / "a.conll.gz", "--to", "columns")
    assert as_read(read(columns)) == CORPUS
    assert "overwrite" in run("convert", spans, spans, "--to", "columns", status=1)


def test_split_loses_no_sentence(table, run, tmp_path):
    first, second = tmp_path / "train.conll", tmp_path / "test.jsonl"
    run("split", table, first, second, "--fraction", 0.75)
    assert (len(read(first)), len(read(second))) == (30, 10)
    assert sorted(read(first).labels + read(second).labels) == sorted(TAGS)
    assert "two different" in run("split", table, first, first, status=1)
    assert "columns" in run("split", table, tmp_path / "b", tmp_path / "b.csv", status=1)
    assert not (tmp_path / "b").exists()


def test_train_says_what_it_read_and_always_what_it_skipped(write, tmp_path, capsys):
    path = write("Ann\tB-PER\nleft\tO\n\tO\n")
    arguments = ["train", str(path), "-m", str(tmp_path / "model")]
    assert main(arguments) == 1
    assert capsys.readouterr().err.endswith("with --skip-bad-rows\n")
    assert main([*arguments, "--skip-bad-rows"]) == 0
    assert capsys.readouterr().err == "fastcrf: skipped bad rows: 1\n"
    assert main([*arguments, "--skip-bad-rows", "--verbose"]) == 0
    assert "columns (words in 0, label in 1), 1 sentences, 2 tokens" in capsys.readouterr().err


def test_brat_files_train_tag_and_score(write, run, tmp_path):
    (folder := tmp_path / "brat").mkdir()
    write("Ann Lee left", "brat/a.txt")
    write("T1\tPER 0 7\tAnn Lee\n", "brat/a.ann")
    run("train", folder, "-m", model := tmp_path / "model", "--c2", 0.01)
    run("tag", "-m", model, folder, "-o", tagged := tmp_path / "tagged.jsonl")
    for arguments in (["-m", model, folder], [tagged], [folder, tagged]):
        assert json.loads(run("eval", "--json", "--strict", *arguments))["f1"] == 1
    assert "overwrite" in run(
        "tag", "-m", model, folder / "a.ann", "-o", folder / "a.ann", status=1
    )
    assert "overwrite" in run("tag", "-m", model, folder, "-o", folder / "a.txt", status=1)


def test_files_of_several_formats_are_read_together(table, write, run, tmp_path):
    plain = write(LAYOUTS["plain.txt"](CORPUS))
    assert as_read(read([plain, table])) == CORPUS * 2
    run("train", table, plain, "-m", tmp_path / "model")


def test_a_csv_under_another_name_is_not_tagged_as_words(train, write, run):
    model, path = train(LAYOUTS["plain.txt"](CORPUS)), write(LAYOUTS["bare.csv"](CORPUS))
    assert "--format table" in run("tag", "-m", model, path, status=1)
