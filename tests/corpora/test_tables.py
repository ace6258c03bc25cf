import csv
import io
import json
import tracemalloc

import pandas
import pyarrow.parquet
import pytest

from fastcrf import CRF, read, read_table

from ..support.layouts import LAYOUTS, records
from .test_layouts import CORPUS, TAGS, WORDS, as_read

NAMES = ["O", "B-PER", "I-PER", "B-LOC"]
NUMBERED = [
    each | {"ner_tags": list(map(NAMES.index, each["ner_tags"]))} for each in records(CORPUS)
]
FLAT = [(s, word, tag) for s, rows in enumerate(CORPUS) for word, tag in rows]


@pytest.fixture
def parquet(tmp_path):
    """A file with the description that Hugging Face's library puts in it."""
    features = {"ner_tags": {"feature": {"names": NAMES, "_type": "ClassLabel"}, "_type": "List"}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    table = pyarrow.Table.from_pylist(NUMBERED).replace_schema_metadata(metadata)
    pyarrow.parquet.write_table(table, tmp_path / "a.parquet")
    return tmp_path / "a.parquet"


@pytest.mark.parametrize(
    "table",
    [
        records(CORPUS),
        {"tokens": WORDS, "tags": TAGS},
        pandas.DataFrame(records(CORPUS)),
        pandas.DataFrame(FLAT),
        pandas.DataFrame(FLAT, columns=["sentence_id", "word", "label"]).assign(by="kim"),
        pyarrow.Table.from_pylist(records(CORPUS)),
        pyarrow.Table.from_pylist(records(CORPUS)).to_pandas(),
    ],
)
def test_tables_in_memory(table):
    assert as_read(read(table)) == CORPUS


def test_parquet_brings_its_label_names(parquet):
    assert as_read(read(parquet)) == CORPUS
    assert read(parquet, label_names="abcd").labels[0] == ["b", "c", "a"]
    parquet.write_bytes(parquet.read_bytes()[:-20])
    with pytest.raises(ValueError, match="not a whole Parquet file"):
        list(read(parquet))


def test_numbers_stay_numbers_until_they_have_names():
    assert as_read(read(NUMBERED, label_names=NAMES)) == CORPUS
    assert read(NUMBERED).labels[0] == [1, 2, 0]
    with pytest.raises(ValueError, match="label_names"):
        CRF().fit(read(NUMBERED)).tag_text("Ann left")
    with pytest.raises(ValueError, match=r"record 1: `label_names` has 3 names, and none for '3'"):
        list(read(NUMBERED, label_names=NAMES[:3]))


def test_further_columns_count_only_when_named_and_are_found_again_by_title():
    table = [{"tokens": ["x", "x"], "pos": pos, "tags": pos} for pos in (["A", "B"], ["B", "A"])]
    assert read_table(table, label="tags")[0].tokens == [("x",), ("x",)]
    with pytest.warns(UserWarning, match="repeats the label"):
        crf = CRF().fit(read_table(table * 9, label="tags", columns=["pos"]))
    assert crf.predict(read({"pos": [["B", "A"]], "tokens": [["x", "x"]]})) == [["B", "A"]]


def test_a_table_without_labels():
    (sentence,) = read(pandas.DataFrame({"sentence_id": [1, 1], "word": ["Ann", "left"]}))
    assert (sentence.tokens, sentence.labels) == ([("Ann",), ("left",)], None)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("word,tag\na,O\n,,O\nb,O\n", "row 3: other rows have 2 columns, but this has 3"),
        ("word,tag\na,O\nb,\n", "row 3: the label is empty"),
        ('word,tag\n",O\na,O\n",O\nb,O\n', "line 2: a quote is not closed"),
        ('word,tag\na,O\n",O\n', "line 3: this is not valid CSV"),
        ("text,tags\na b,O O\nc d,O O\ne f,O\n", "row 4: .* 2 in text, 1 in tags"),
        ("tokens,tags\n['a' ... 'z'],[0 ... 0]\n", "row 2: .*cut short"),
        ("word,upos,xpos\na,x,0\nb,y,1\nc,x,1\n", "`label='upos'` or `label='xpos'`"),
        ("sentence_id,tag\n1,B-X\n1,O\n2,B-X\n2,O\n", "no column besides the label"),
        ("text,label\nIt was good,yes\nIt was bad,no\n", "holds sentences"),
    ],
)
def test_a_bad_table_is_refused_with_its_place_and_cause(text, message, write):
    with pytest.raises(ValueError, match=message):
        list(read_table(write(text, "a.csv")))


@pytest.mark.parametrize("rows", ["1,a,O\n,,\n1,b,O\n2,c,O\n", "1, a, O\n \n1, b, O\n2, c, O\n"])
def test_ids_outrank_stray_blank_rows(rows, write):
    header = "sentence_id, word, tag\n" if " " in rows else "sentence_id,word,tag\n"
    assert as_read(read(write(header + rows, "a.csv"))) == [[("a", "O"), ("b", "O")], [("c", "O")]]


def test_a_word_that_pandas_took_for_missing():
    frame = pandas.read_csv(io.StringIO("word,tag\nNA,B-LOC\nleft,O\n"))
    with pytest.raises(ValueError, match=r"row 0: the word is empty.*keep_default_na"):
        list(read(frame))


def test_a_csv_streams(write):
    def peak(n):
        corpus = read(write(LAYOUTS["bare.csv"](CORPUS * n), "a.csv"))
        tracemalloc.start()
        assert len(corpus) == 40 * n
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    assert peak(2000) < 1.5 * peak(500)


@pytest.mark.parametrize("name", LAYOUTS)
def test_the_command_trains_tags_and_scores_every_layout(name, train, run, write):
    gold = write(LAYOUTS[name](CORPUS), name)
    model = write("", "model")
    CRF().fit(read(gold)).save(model)
    tagged = write(
        run("tag", "-m", model, gold),
        f"tagged-{name}".replace(".json", ".ndjson", name == "array.json"),
    )
    for arguments in (["-m", model, gold], ["-m", model, tagged], [tagged], [gold, tagged]):
        report = json.loads(
            run(
                "eval",
                "--json",
                *arguments,
                *["--label", 2] * (name == "bare.csv" and len(arguments) > 1),
            )
        )
        assert (report["f1"], report["gold"]) == (1, 40), arguments


def test_tag_keeps_a_csv_as_it_is_and_starts_no_formula(train, run, write):
    text = '\ufeffword;tag\r\n=;=X\r\n"a;b";-LRB-\r\n;\r\n@;+\r\n'
    model = train(text, name="a.csv")
    tagged = run("tag", "-m", model, write(text, "a.csv"))
    assert (
        tagged == "\ufeffword;tag;predicted\r\n=;=X;'=X\r\n\"a;b\";-LRB-;'-LRB-\r\n;;\r\n@;+;'+\r\n"
    )
    assert json.loads(run("eval", "--json", write(tagged, "b.csv")))["accuracy"] == 1
    unlabelled = run("tag", "-m", model, write("id,word\n7,=\n", "c.csv"))
    assert list(csv.reader(io.StringIO(unlabelled)))[1] in (
        ["7", "=", f"'{tag}"] for tag in ("=X", "-LRB-", "+")
    )


def test_tag_writes_parquet_as_json_lines_and_never_over_it(parquet, run, write):
    run("train", parquet, "-m", model := write("", "model"))
    first = json.loads(run("tag", "-m", model, parquet).splitlines()[0])
    assert first == records(CORPUS)[0] | {"predicted": TAGS[0]}
    assert "overwrite" in run("tag", "-m", model, parquet, "-o", parquet, status=1)
