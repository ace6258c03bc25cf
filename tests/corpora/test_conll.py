import gzip
import io
import pickle

import pytest

import fastcrf
from fastcrf import CRF, Corpus, read_conll

CLEAN = "Ann NNP B-PER\nleft VBD O\n\nZoë NNP B-PER\n\n"
SENTENCES = [([("Ann", "NNP"), ("left", "VBD")], ["B-PER", "O"]), ([("Zoë", "NNP")], ["B-PER"])]
CONLLU = (
    "# text = del\t_ #\n"
    "1-2\tdel\t_\t_\t_\t_\t_\t_\t_\t_\n"
    "1\tde la\tde\tADP\tsp\t_\t0\troot\t_\t_\n"
    "2\t_\t_\tSYM\tf\t_\t1\tdep\t_\t_\n"
    "2.1\tgone\t_\tVERB\tv\t_\t_\t_\t_\t_\n"
    "3\t#\t#\tSYM\tf\t_\t1\tdep\t_\t_\n\n"
)


def contents(corpus):
    return [(sentence.tokens, sentence.labels) for sentence in corpus]


@pytest.mark.parametrize("block_bytes", [3, 1 << 18])
@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        CLEAN.rstrip(),
        "\n\n" + CLEAN.replace("\n\n", "\n \t\n\n"),
        CLEAN.replace("\n", " \t\n"),
        CLEAN.replace(" ", "   "),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace(" ", " \t "),
        "-DOCSTART- -X- O\n" + CLEAN.replace("\n\n", "\n-DOCSTART-\n"),
        "# a title of sorts\n# id =\n" + CLEAN.replace("\n\nZ", "\n\n# newdoc a\nZ"),
    ],
)
def test_files_as_people_save_them(text, block_bytes, write, monkeypatch):
    monkeypatch.setattr("fastcrf.corpora.text.BLOCK_BYTES", block_bytes)
    assert contents(read_conll(write(text))) == SENTENCES


def test_gzip_and_other_encodings(write):
    packed = gzip.compress(CLEAN.encode())
    assert contents(read_conll(write(packed, "a.gz"))) == SENTENCES
    with pytest.raises(ValueError, match="gzip"):
        list(read_conll(write(packed[:-9], "a.gz")))
    for encoding, line in [("latin-1", 4), ("utf-16", 1), ("utf-16-le", 4)]:
        path = write(CLEAN.encode(encoding))
        assert contents(read_conll(path, encoding=encoding)) == SENTENCES
        with pytest.raises(ValueError, match=f"line {line}: .*`encoding`"):
            list(read_conll(path))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("# # O\na b O\n# = O\n", ["#", "a", "#"]),
        ("#tag\tO\n#\tO\n", ["#tag", "#"]),
        ("# id = 7\na b c O\n# id = O\n", ["a", "#"]),
        ("New York\tB-LOC\n \tO\n", ["New York", " "]),
        ("\u3000 O\n\u00a0 O\na\u2028b\u0085 O\n", ["\u3000", "\u00a0", "a\u2028b\u0085"]),
    ],
)
def test_words_that_look_like_something_else(text, words, write):
    (sentence,) = read_conll(write(text))
    assert [token[0] for token in sentence] == words


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a N X\nb Y\n", "line 2: 2 columns, but other rows have 3"),
        ("My training data\na X\nb X\n", "line 1: 3 columns"),
        ("word,tag\na,X\n", "line 1: .*commas"),
        ("# global.columns = ID FORM\n1\ta\tX\n", "names 2 columns, but rows have 3"),
        ("a X\rb Y\r", "lone CR"),
        ("X\tw=a\tpos=N\n", "feature file"),
        (CONLLU.replace("3\t#", "x\t#"), "line 6: 'x' is not a CoNLL-U word id"),
        (CONLLU[:-1] * 2, "no blank line"),
    ],
)
def test_a_bad_file_is_refused_with_line_and_cause(text, message, write):
    with pytest.raises(ValueError, match=message):
        list(read_conll(write(text)))


def test_conllu(write):
    path = write(CONLLU)
    assert contents(read_conll(path)) == [([("de la",), ("_",), ("#",)], ["ADP", "SYM", "SYM"])]
    (sentence,) = read_conll(path, label="XPOS", columns=["lemma", "upos"])
    assert (sentence[0], sentence.labels) == (("de", "ADP"), ["sp", "f", "f"])


def test_choosing_columns(write):
    path = write("a b c\n")
    assert contents(read_conll(path, label=1)) == [([("a",)], ["b"])]
    assert contents(read_conll(path, label=0)) == [([("b", "c")], ["a"])]
    assert contents(read_conll(path, label=None)) == [([("a", "b", "c")], None)]
    assert contents(read_conll(path, columns=[1, 0])) == [([("b", "a")], ["c"])]
    for options in ({"label": 3}, {"label": "upos"}, {"columns": [2]}, {"format": "conllu"}):
        with pytest.raises(ValueError, match="line 1"):
            list(read_conll(path, **options))


def test_a_model_picks_the_columns_that_it_was_trained_on(write):
    crf = CRF().fit(read_conll(write("X 1 a\nY 2 b\n"), label=0, columns=[2]))
    for text in ("X 9 b\n", "9 b\n", "b\n"):
        assert crf.predict(read_conll(write(text), label=None)) == [["Y"]]
    assert crf.predict(read_conll(write("b 9 a\n"), label=None, columns=[0])) == [["Y"]]


def test_a_file_that_is_one_column_short(write):
    crf = CRF().fit(read_conll(write(CLEAN)))
    no_labels, no_tags = write("Ann NNP\nleft VBD\n", "a"), write("Ann B-PER\nleft O\n", "b")
    assert crf.predict(read_conll(no_labels)) == [["B-PER", "O"]]
    for call, corpus in [
        (crf.evaluate, read_conll(no_labels)),
        (crf.predict, read_conll(no_tags)),
        (crf.predict, read_conll(no_tags, label=None)),
    ]:
        with pytest.raises(ValueError, match="lacks a column"):
            call(corpus)


def test_an_input_may_share_values_with_the_labels(write):
    crf = CRF().fit(read_conll(write("Ann B-NP B-PER\n-- O O\n")))
    assert crf.predict(read_conll(write("-- O\n"), label=None)) == [["O"]]


@pytest.mark.parametrize(("text", "label"), [("X a\nY b\n", 0), (CONLLU, "xpos")])
def test_a_model_is_scored_on_the_label_column_that_it_was_trained_on(text, label, write):
    path = write(text)
    assert CRF(c2=0.01).fit(read_conll(path, label=label)).score(read_conll(path)) == 1


@pytest.mark.parametrize("text", ["New York\n", "New York\nJackie O\nis\n", "New York\t_\tO\n"])
def test_words_keep_their_spaces_without_the_other_columns(text, write):
    crf = CRF(c2=0.01).fit(read_conll(write("New York\t_\tLOC\n\nNew\t_\tO\n\nis\t_\tO\n")))
    corpus = read_conll(write(text), label=None)
    assert crf.predict(corpus)[0][0] == "LOC"
    if "\nis" not in text:  # alone, rows of unequal width are an error
        for loaded in (list(corpus), corpus[:1], [corpus[0]]):
            assert crf.predict(loaded)[0][0] == "LOC"


def test_likely_mistakes_are_named(demo_crf, write):
    for X in (read_conll(write("Ann NNP B-NP x\n" * 3)), [[["Ann", "flew"]]]):
        with pytest.warns(UserWarning, match="columns, but training had"):
            demo_crf.predict(X)
    with pytest.warns(UserWarning, match="share none"):
        demo_crf.evaluate(read_conll(write("Ann NNP\n" * 20)))
    with pytest.raises(TypeError, match="one Sentence"):
        demo_crf.predict(read_conll(write("Ann O\n"))[0])


def test_a_corpus_is_a_sequence(demo_dir):
    corpus = read_conll(demo_dir / "test.conll")
    sentences = list(pickle.loads(pickle.dumps(corpus)))
    assert [corpus[i] for i in range(9)] == list(corpus[:9]) == sentences[:9]
    assert list(corpus[-3::2]) == sentences[-3::2]
    assert (len(corpus), corpus[-1]) == (60, sentences[-1])
    assert corpus.labels == [sentence.labels for sentence in sentences]
    assert list(pickle.loads(pickle.dumps(corpus))) == sentences
    first, rest = corpus.split(0.75)
    assert len(first) == 45 and list(first) != sentences[:45]
    assert sorted(contents([*first, *rest])) == sorted(contents(sentences))
    with pytest.raises(IndexError):
        corpus[60]


def test_a_list_of_sentences_trains_like_its_corpus(demo_dir):
    corpus = read_conll(demo_dir / "test.conll")
    expected = CRF().fit(corpus).loss_
    assert CRF().fit(list(corpus), corpus.labels).loss_ == expected


def test_a_stream_is_never_silently_empty():
    corpus = read_conll(io.BytesIO(CLEAN.encode()))
    assert contents(corpus) == SENTENCES
    with pytest.raises(ValueError, match="only once"):
        contents(corpus)
    assert contents(list(read_conll(io.BytesIO(CLEAN.encode())))) == SENTENCES


def test_from_rows():
    assert contents(Corpus.from_rows([[], [("a", "N", 1)]])) == [([], []), ([("a", "N")], [1])]
    with pytest.raises(ValueError, match="sequence 0, token 1"):
        Corpus.from_rows([[("a", "X"), ("b",)]])
    with pytest.raises(TypeError, match="sequence 0, token 0"):
        Corpus.from_rows([["ab"]])


def test_read_chooses_the_reader_and_refuses_another_readers_option(demo_dir):
    assert list(fastcrf.read(demo_dir / "test.conll")) == list(read_conll(demo_dir / "test.conll"))
    export = demo_dir / "export.jsonl"
    assert list(fastcrf.read([export], key="label")) == list(fastcrf.read_spans(export))
    with pytest.raises(ValueError, match="takes no `columns`"):
        fastcrf.read(export, columns=[0])
    with pytest.raises(ValueError, match="format must be one of"):
        fastcrf.read(export, "xml")
