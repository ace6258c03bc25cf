"""Files as people have them read as a clean one does, or say what is in doubt."""

import random

import pytest

import fastcrf
from fastcrf import CRF, HMM, Template, evaluate, read, read_conll

from ..support.layouts import LAYOUTS, SPELLINGS, columns, random_corpus

CORPUS = [
    [("Ann", "B-PER"), ("Lee", "I-PER"), ("left", "O")],
    [("See", "O"), ("Oslo", "B-LOC")],
] * 20
WORDS, TAGS = ([[row[k] for row in rows] for rows in CORPUS] for k in (0, 1))


def as_read(corpus):
    return [
        [(row[s.layout.from_words[0]], tag) for row, tag in zip(s.rows, s.labels, strict=True)]
        for s in corpus
    ]


@pytest.mark.parametrize("name", LAYOUTS)
def test_any_corpus_in_any_layout_and_spelling_reads_back_the_same(name, write):
    for seed in range(24):
        rng, (spelling, spell) = random.Random(seed), list(SPELLINGS.items())[seed % len(SPELLINGS)]
        standard = random_corpus(rng)
        corpus = [[(word, spell(tag)) for word, tag in rows] for rows in standard]
        path = write(LAYOUTS[name](corpus), name)
        # Bare types do not look like tags, so in front of the words they have to be named.
        is_named = spelling == "bare" and name in ("first.tsv", "offsets.tsv")
        found = read(path, **{"label": 0} if is_named else {})
        assert as_read(found) == corpus, (seed, spelling)
        n_entities = sum(tag[0] == "B" for rows in standard for _, tag in rows)
        assert evaluate(found.labels, found.labels).gold == n_entities


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_model_of_any_layout_tags_words_and_scores_every_other(name, write):
    corpus = read(write(LAYOUTS[name](CORPUS), name))
    crf = fastcrf.load(saved(CRF().fit(corpus), write))
    assert [entity.text for entity in crf.tag_text("Ann Lee left")] == ["Ann Lee"]
    assert crf.predict([list(sentence) for sentence in corpus]) == TAGS
    for other, layout in LAYOUTS.items():
        assert crf.evaluate(read(write(layout(CORPUS), other))).f1 == 1, other


def saved(model, write):
    model.save(path := write("", "model"))
    return path


def test_a_slip_does_not_make_a_counter_or_an_id_the_words(write):
    numbered, ids = (LAYOUTS[name](CORPUS) for name in ("numbered.tsv", "ids.tsv"))
    assert as_read(read(write(numbered.replace("2", "n/a", 1)))) == CORPUS
    assert as_read(read(write(ids.replace("s9", "\ns9", 1)))) == CORPUS


def test_only_a_users_template_reads_a_counter(write):
    corpus = read(write(LAYOUTS["numbered.tsv"](CORPUS)))
    assert ("U:Ann", "B-PER") in CRF(template=Template("U:%x[0,1]")).fit(corpus).state_features_
    assert HMM().fit(corpus).predict(WORDS) == TAGS
    assert CRF().fit([list(sentence) for sentence in corpus], TAGS).predict(WORDS) == TAGS


@pytest.mark.parametrize(
    "row",
    [
        lambda s, n, w, t: f"{n}\t{w}\t{t}\t{'-' if t == 'O' else 'kim'}",
        lambda s, n, w, t: f"{n}\t{w}\t{t}\t{'B-PER' if w == 'Lee' else 'O'}",
    ],
)
def test_a_doubtful_label_shows_its_candidates(row, write):
    path = write(columns(row)(CORPUS))
    with pytest.raises(
        ValueError, match=r"column 2 \('B-PER'.* or column 3 .*`label=2` or `label=3`"
    ):
        list(read(path))
    assert CRF().fit(read(path, label=2)).evaluate(read(path)).f1 == 1


def test_a_marker_on_every_word_is_named_and_remembered(write):
    path = write("".join(f"en:w{k} {'OB'[k % 2]}\n" for k in range(30)))
    with pytest.raises(ValueError, match=r"'en:w0'.*strip"):
        list(read(path))
    assert read(path, strip="")[0][0] == ("en:w0",)
    crf = CRF().fit(read(path, strip="^en:"))
    assert crf.predict_single(["w0", "w1"]) == ["O", "B"]
    assert crf.score(read(path)) == 1


@pytest.mark.parametrize("bad", [b"\tO", b"x\ty\tO", b"caf\xe9\tO"])
def test_a_bad_row_is_refused_or_counted(bad, write):
    path = write("Zoë\tB-PER\né\tO\nà\tO\n".encode() + bad + b"\nleft\tO\n")
    with pytest.raises(ValueError, match=r"line 4: .*skip_bad_rows"):
        list(read(path))
    summary = read(path, skip_bad_rows=True).summary()
    assert (summary.n_tokens, summary.skipped) == (4, {"bad rows": 1})


@pytest.mark.parametrize(
    "labels", ["PER[1] PER[1] PER[2] PER[2] _ LOC", "(PER* *) (PER* *) * (LOC)"]
)
def test_numbered_and_bracketed_spans_become_iob2(labels, write):
    path = write("".join(f"w{k}\t{label}\n" for k, label in enumerate(labels.split())))
    assert read(path).labels == [["B-PER", "I-PER", "B-PER", "I-PER", "O", "B-LOC"]]


def test_a_key_in_a_conllu_field(write, run, train):
    def conllu(misc):
        return columns(lambda s, n, w, t: f"{n}\t{w}\t_\tX\t_\t_\t0\t_\t_\t{misc(t)}")(CORPUS)

    gold = conllu("Gloss=x|name={}".format)
    assert read_conll(write(gold), label="misc.name").labels == TAGS
    model = train(gold, "--label", "misc.name")
    assert run("tag", "-m", model, write(conllu(lambda tag: "Gloss=x"))) == gold
    assert fastcrf.load(model).evaluate(read(write(gold))).f1 == 1


def test_a_mistyped_label_is_named_and_the_scheme_survives(write):
    path = write(LAYOUTS["plain.txt"](CORPUS * 10) + "\nAnn BPER\n")
    with pytest.warns(UserWarning, match="'BPER'"):
        crf = CRF().fit(read(path))
    assert crf.scheme_ == crf.partial_fit(WORDS, TAGS).scheme_ == "IOB2"


def test_a_summary_and_a_sum_of_corpora(write):
    table = read(write(LAYOUTS["first-id.csv"](CORPUS), "a.csv"))
    summary = table.summary()
    assert (summary.format, summary.columns) == ("CSV", {"Mot": "words", "Étiquette": "label"})
    assert (summary.n_sentences, summary.n_tokens, summary.scheme) == (40, 100, "IOB2")
    assert (summary.labels["O"], summary.skipped) == (40, {"title lines": 1})
    numbered = read(write(LAYOUTS["numbered.tsv"](CORPUS)))
    texts = read([{"text": "See Bergen", "label": [[4, 10, "CITY"]]}] * 9)
    for joined in (table + numbered + texts, numbered + texts + table, texts + table + numbered):
        assert len(joined) == 89
        assert CRF().fit(joined).evaluate(joined).f1 == 1
    with pytest.raises(ValueError, match=r"2 input columns, but .* has 1"):
        list(table + read(write("a N O\n", "wide")))


@pytest.mark.parametrize(
    ("gold", "predicted", "loose", "strict"),
    [
        ("B-X I-X O", "I-X I-X O", 1, 0),
        ("B-X E-X O", "B-X I-X O", 1, 0),
        ("I-X I-X", "I-X I-X", 1, 1),
    ],
)
def test_strict_scoring_counts_only_well_formed_chunks(gold, predicted, loose, strict):
    sides = [gold.split()], [predicted.split()]
    assert (evaluate(*sides).f1, evaluate(*sides, strict=True).f1) == (loose, strict)


def test_letters_that_look_like_tags_are_tokens(write):
    assert read(write("B x\nI y\nO x\nB y\n")).labels == [["x", "y", "x", "y"]]


def test_a_model_finds_plain_labels_on_either_side_of_the_words(write, train, run):
    rows = [(f"w{k}", ["NN", "VB"][k % 2]) for k in range(200)]
    last, first = ("".join(form.format(*row) for row in rows) for form in ("{} {}\n", "{1} {0}\n"))
    for trained, other in ((last, first), (first, last)):
        model, path = train(trained), write(other)
        assert [line[-2] for line in run("tag", "-m", model, path).splitlines()] == list("NV" * 100)
        assert fastcrf.load(model).score(read(path)) == 1


def test_sentence_ids_may_start_again_in_each_document(write):
    text = "doc_id,sentence_id,word,tag\na,0,x,O\nb,0,y,O\nb,1,z,O\n"
    assert len(read(write(text, "a.csv"))) == 3


def test_a_file_to_tag_keeps_its_header_ids_and_comments(write, train, run):
    model = train(LAYOUTS["plain.txt"](CORPUS))
    path = write("sentence_id\twords\n1\tSee\n1\tOslo\n2\tSee\n2\tOslo\n")
    assert run("tag", "-m", model, path).startswith("sentence_id\twords\tpredicted\n1\tSee\tO\n")
    assert len(read(path, label=None)) == 2
    assert len(read(write("# id a0\nSee _ _\n"), label=None)[0]) == 1


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (lambda s, n, w, t: f"{w} {'PER' if w == 'Ann' else 'O'} kim{s % 2}", "label=1"),
        (lambda s, n, w, t: f"{w} {len(w)}X {9 * n} {9 * n + 4}", "label=1"),
        (lambda s, n, w, t: f"['{w}', 'x']\t['{t}', 'O']", "read_table"),
    ],
)
def test_offsets_annotators_and_lists_are_not_taken_for_labels(row, message, write):
    with pytest.raises(ValueError, match=message):
        list(read(write(columns(row)(CORPUS))))


def test_rows_with_optional_columns_need_theirs_named(write):
    path = write(columns(lambda s, n, w, t: f"{n}\t{w}\t{t}" + "\tQ1\tx" * (t[0] == "B"))(CORPUS))
    with pytest.raises(ValueError, match="`label` and `columns`"):
        list(read(path))
    assert as_read(read(path, label=2, columns=[1])) == CORPUS


def test_indented_tagged_words(write):
    assert (
        as_read(read(write("\t" + LAYOUTS["slashes.txt"](CORPUS).replace("\n", "\n\t")))) == CORPUS
    )


def test_eval_asks_which_column_is_gold(write, run):
    path = write(columns(lambda s, n, w, t: f"{w} {t} O {t}")(CORPUS))
    assert "column 1 or column 2" in run("eval", path, status=1)


def test_a_released_pickle_of_a_file_corpus_opens(write):
    reader = read(write("a X\n")).source
    old = {"label": "auto", "columns": None, "format": "auto", "markers": reader.choices.markers}
    (opened := object.__new__(type(reader))).__setstate__(old | {"file": reader.file})
    assert fastcrf.Corpus(opened).labels == [["X"]]
