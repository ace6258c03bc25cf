import json
import re
import subprocess
import sys

import pytest

import fastcrf
from fastcrf.cli import main

from ..corpora.test_conll import CONLLU


def test_a_pipeline_through_standard_streams(demo_dir, demo_crf, tmp_path):
    def pipe(data, *arguments):
        command = [sys.executable, "-m", "fastcrf", *map(str, arguments)]
        result = subprocess.run(command, input=data, capture_output=True, check=True)
        assert result.stderr == b""
        return result.stdout

    model, test = tmp_path / "model", (demo_dir / "test.conll").read_bytes()
    assert pipe((demo_dir / "train.conll").read_bytes(), "train", "-", "-m", model) == b""
    expected = demo_crf.evaluate(fastcrf.read_conll(demo_dir / "test.conll"))
    assert json.loads(pipe(pipe(test, "tag", "-m", model), "eval", "--json")) == expected.to_dict()
    assert pipe(test, "eval", "-m", model).decode().splitlines() == str(expected).splitlines()


def test_demo(run):
    output = run("demo")
    assert "model-labelled" in output
    assert output.endswith(
        "Nora/B-PER Bell/I-PER drove from Porto/B-LOC to San/B-LOC Sebastian/I-LOC .\n"
    )


def test_the_demo_is_right_on_sentences_like_its_own(demo_crf):
    """None of these people is in the corpus."""
    openings = ["Last week", "Last Saturday", "This afternoon", "In April", "Then"]
    people = ["Nora Bell", "Hugo Lindqvist", "Wanda Pike", "Tariq Osei", "Mina Cho"]
    verbs = ["drove", "hurried", "returned", "went"]
    texts = [
        f"{a} {b} {c} from Ghent to Las Palmas." for a in openings for b in people for c in verbs
    ]
    found = [[entity.type for entity in each] for each in demo_crf.tag_texts(texts)]
    assert found.count(["PER", "LOC", "LOC"]) >= 0.9 * len(texts)


def test_tag_passes_everything_else_through(run, train, write):
    model = train("a X\nb Y\n")
    text = "\ufeff-DOCSTART- O{}\r\n\r\n# id = 7\r\na{}\r\nb{}\r\n \r\n\r\n# the very end"
    assert run("tag", "-m", model, write(text.format("", " X", " X"))) == text.format(
        " O", " X X", " X Y"
    )
    assert run("tag", "-m", model, write(text.format("", "", ""))) == text.format("", " X", " Y")


def test_tag_words_with_spaces(run, train, write):
    model = train("New York\tLOC\nis\tO\n")
    assert run("tag", "-m", model, write("New York\nis\n")) == "New York\tLOC\nis\tO\n"
    assert run("tag", "-m", model, write("is O\n")) == "is O O\n"


def test_tag_changes_only_the_conllu_field(run, train, write):
    model = train(CONLLU, "--label", "xpos")
    blank = CONLLU.replace("\tsp\t", "\t_\t").replace("\tf\t", "\t_\t")
    assert run("tag", "-m", model, write(blank)) == CONLLU
    assert json.loads(run("eval", "-m", model, write(CONLLU), "--json"))["accuracy"] == 1
    assert "--label" in run("tag", "-m", train("a X\nb Y\n"), write(CONLLU), status=1)


def test_tag_keeps_the_encoding_and_can_replace_its_input(run, train, write):
    model, path = train("é X\nb Y\n"), write("é\n".encode("utf-16"))
    run("tag", "-m", model, path, "--encoding", "utf-16", "-o", path)
    assert path.read_text("utf-16") == "é X\n"


def test_tag_writes_gzip_by_name(run, train, write, tmp_path):
    run("tag", "-m", train("a X\nb Y\n"), write("a X\n"), "-o", tmp_path / "out.gz")
    assert json.loads(run("eval", tmp_path / "out.gz", "--json"))["accuracy"] == 1


def test_feature_files(run, train, write):
    model = train("X\ta\nY\tb\n", "-a", "sgd", name="train.crfsuite")
    assert run("tag", "-m", model, write("?\tb\n\n?\ta\n")) == "Y\n\nX\n\n"


def test_training_options_reach_the_model(train, write):
    template = write("U%x[0,0]\nB\n", "t.tpl")
    options = "-t", template, "--c1", "0.125", "--no-all-possible-transitions", "--no-constraints"
    crf = fastcrf.load(train("X 1 a\n\nY 2 b\n", *options, "--label", "0", "--columns", "2"))
    assert (crf.c1, crf.all_possible_transitions, crf.constraints) == (0.125, False, None)
    assert set(crf.state_features_) == {("Ua", "X"), ("Ub", "Y")}


def test_inspect_keeps_odd_names_intact(run, tmp_path):
    crf = fastcrf.CRF().fit([[["a\0b", "a"], ["x\n\x1b[2J"]]], [[":", "Y"]])
    crf.save(tmp_path / "model")
    states = json.loads(run("inspect", tmp_path / "model", "--json"))["states"]
    assert {(name, label): weight for name, label, weight in states} == crf.state_features_
    assert r"x\n\x1b[2J" in run("inspect", "-m", tmp_path / "model")


def test_an_error_is_one_line(run, write, tmp_path):
    good, ragged = write("a X\nb Y\n", "good"), write("a X\nb\n", "ragged")
    for arguments, message in [
        (["train", tmp_path / "missing", "-m", tmp_path / "m"], "missing: No such file"),
        (["train", ragged, "-m", tmp_path / "no" / "m"], "m: No such file"),
        (["train", ragged, "-m", tmp_path], "Is a directory"),
        (["train", ragged, "-m", tmp_path / "m"], "ragged, line 2"),
        (["train", good, "-m", good], "would overwrite"),
        (["train", good, "-m", tmp_path / "m", "--c2=-1"], "c2 must be"),
        (["train", good, "-m", tmp_path / "m", "--encoding", "klingon"], "unknown encoding"),
        (["tag", "-m", good, ragged, "-o", good], "would overwrite"),
        (["tag", "-m", good, good], "not a fastcrf model"),
        (["eval", good], "pass it with -m"),
        (["eval", write("", "empty")], "nothing to score"),
    ]:
        assert re.fullmatch(f"fastcrf: error: .*{message}.*\n", run(*arguments, status=1))


def test_a_usage_error_is_one_line(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["train"])
    assert capsys.readouterr().err.count("\n") == 1


NAMES = "Ann B-PER\nLee I-PER\nleft O\n\nBob B-PER\n"


def test_tag_answers_other_questions_in_json(run, train, write):
    model, path = train(NAMES), write("Ann\nLee\nleft\n\nBob\n")
    crf, X = fastcrf.load(model), [["Ann", "Lee", "left"], ["Bob"]]

    def ask(key, *options):
        lines = run("tag", "-m", model, path, *options).splitlines()
        return [json.loads(line)[key] for line in lines]

    assert ask("spans", "--spans") == [[s._asdict() for s in row] for row in crf.predict_spans(X)]
    assert ask("nbest", "--nbest", 2)[0] == [p._asdict() for p in crf.predict_nbest(X, 2)[0]]
    assert ask("samples", "--sample", 3, "--random-state", 1) == crf.sample(X, 3, random_state=1)
    seven_digits = pytest.approx(float(crf.predict_proba(X)[0][1, 1]), rel=1e-6)
    assert ask("marginals", "--marginals")[0][1]["I-PER"] == seven_digits
    assert "n must be" in run("tag", "-m", model, path, "--nbest", 0, status=1)


def test_tag_keeps_to_forced_labels(run, train, write):
    options = "--force", "--unknown", "?", "--alternatives", "|"
    model = train(NAMES)
    tagged = run("tag", "-m", model, write("Ann ?\nLee B-PER|O\nleft I-PER\n"), *options)
    assert tagged == "Ann ? B-PER\nLee B-PER|O B-PER\nleft I-PER I-PER\n"
    assert "no labelling" in run("tag", "-m", model, write("Ann I-PER\n"), *options, status=1)
    assert "--unknown" in run("tag", "-m", model, write("Ann ?\n"), "--force", status=1)
    model = train("X\ta\nY\tb\n", "--format", "features")
    assert run("tag", "-m", model, write("Y\ta\n?\tb\n"), *options) == "Y\nY\n\n"


def test_constraints_and_biases(run, train, write):
    model, path = train(NAMES, "--label-bias", "O=30"), write("Ann\nLee\n")

    def tags(*options):
        return run("tag", "-m", model, path, *options).split()[1::2]

    assert tags() == ["O", "O"]
    assert tags("--label-bias", "I-PER=30") == ["B-PER", "I-PER"]
    assert tags("--label-bias", "I-PER=30", "--no-constraints") == ["I-PER", "I-PER"]
    assert tags("--label-bias", "I-PER=30", "--constraints", "IOB1") == ["I-PER", "I-PER"]
    pairs = write("<s> I-PER\nI-PER B-PER\nO O\n", "pairs.txt")
    assert tags("--allowed-pairs", pairs) == ["I-PER", "B-PER"]
    assert "a previous label and" in run(
        "tag", "-m", model, path, "--allowed-pairs", path, status=1
    )


def test_train_with_a_dev_set_a_warm_start_and_partial_labels(run, train, write):
    model = train(NAMES, "--dev", write(NAMES, "dev.txt"), "--patience", 2)
    assert "(patience), dev F1 100.00%" in run("inspect", model)
    train(NAMES + "ran ?\n\nOslo B-LOC\n", "--warm-start", model, "--unknown", "?")
    assert fastcrf.load(model).classes_ == ["B-PER", "I-PER", "O", "B-LOC"]


def test_a_warm_start_reads_the_columns_that_its_model_read(train):
    text = "a N X\nb V Y\n"
    model = train(text, "--label", 1, "--columns", 2)
    before = fastcrf.load(model).state_features_.keys()
    assert fastcrf.load(train(text, "--warm-start", model)).state_features_.keys() == before


@pytest.mark.parametrize(
    "arguments",
    ["train x -m y --patience 2", "eval x --label-bias O=1", "eval -m y x --unknown ?"],
)
def test_options_that_would_do_nothing_are_refused(arguments):
    with pytest.raises(SystemExit, match="2"):
        main(arguments.split())


def test_edge_weights_are_shown(run, train):
    model = train("X\ta\nY\te=b\n", "--format", "features", "--edge-prefix", "e=")
    assert "e=b (after X)" in run("inspect", model)
    assert json.loads(run("inspect", model, "--json"))["edges"][0][:3] == ["e=b", "X", "Y"]


def test_from_an_export_to_entities_in_raw_text(run, write, demo_dir, tmp_path):
    export, model = demo_dir / "export.jsonl", tmp_path / "model"
    table = run("tune", export, "-m", model, "--c1", "0", "--c2", "0.1,100", "--folds", 2)
    assert [line.split()[:2] for line in table.splitlines()[1:]] == [["0", "0.1"], ["0", "100"]]
    crf, texts = fastcrf.load(model), ["Maria López flew to Lisbon.", "", "  Hello\u2028there"]
    assert crf.c2 == 0.1
    out = run("tag", "-m", model, "--text", write("\ufeff" + "\r\n".join(texts)))
    expected = [{"text": t, "spans": [e._asdict() for e in crf.tag_text(t)]} for t in texts]
    assert list(map(json.loads, out.split("\n")[:-1])) == expected
    assert "López" in out
    tagged = write(out, "tagged.jsonl")
    assert run("tag", "-m", model, tagged) == out
    assert "only spans are predictions" in run("eval", "-m", model, tagged, status=1)
    assert json.loads(run("eval", "-m", model, tagged, "--json", "--key", "spans"))["f1"] == 1
    assert "raw text takes none" in run("tag", "-m", model, tagged, "--nbest", 2, status=1)


def test_json_lines_keep_their_fields_and_are_not_taken_for_anything_else(run, train, write):
    model, record = train(NAMES), {"id": 7, "text": "Bob left", "label": [[0, 3, "PER"]]}
    path = write(json.dumps(record), "data.jsonl")
    run("tag", "-m", model, path, "-o", path)
    tagged = json.loads(path.read_text())
    assert tagged.pop("spans")[0]["text"] == "Bob" and tagged == record
    assert "would overwrite" in run("tag", "-m", model, path, "-o", path, status=1)
    assert fastcrf.load(train(NAMES, "--dev", path)).dev_scores_
    for command in (["eval"], ["tag", "--text"]):
        assert "--format spans" in run(*command, "-m", model, write(json.dumps(record)), status=1)


def test_segment(run, train, write):
    model = train("我们 喜欢 北京大学 。\n", "--format", "segmented")
    assert run("tag", "-m", model, "--segment", write("喜欢我们。\n\n")) == "喜欢 我们 。\n\n"
    report = run("eval", "-m", model, write("喜欢 我们\n"), "--json")
    assert json.loads(report)["f1"] == 1


def test_inspect_prints_a_page(run, train):
    model = train(NAMES)
    assert run("inspect", model, "--html").startswith("<!DOCTYPE html>")
    assert "overwrite" in run("inspect", model, "--html", model, status=1)
