import pickle
import random

import pytest

from benchmarks.workloads import CHUNK_TEMPLATE, chunk_features, chunk_features_by_token
from fastcrf import CRF, Corpus, Template, read_conll
from fastcrf._base.strings import StringTable


def expand(template, sequences):
    table = StringTable()
    template = Template(template) if isinstance(template, str) else template
    _, ids = template.expander.expand(sequences, [None] * len(sequences), 0, table, True)
    names = table.strings.to_list()
    assert len(set(names)) == len(names)
    return [[names[index] for index in token] for token in ids]


@pytest.mark.parametrize("n_sequences", [1, 3, 500])
@pytest.mark.parametrize("features", [chunk_features, chunk_features_by_token])
def test_equals_python_feature_code(n_sequences, features):
    rng = random.Random(n_sequences)
    words = ["", "a/b", "/", "_B-1", "語", "x" * 40, *map(str, range(200))]
    sequences = [
        [(rng.choice(words), rng.choice("NVA")) for _ in range(rng.randint(1, 9))]
        for _ in range(n_sequences)
    ]
    expected = [token for rows in sequences for token in features(rows)]
    assert expand(CHUNK_TEMPLATE, [[], *sequences, []]) == expected


def test_equal_expansions_share_an_attribute():
    crf = CRF(template=Template("U:%x[0,0]\nU:%x[1,0]")).fit([["a", "b"]], [["X", "Y"]])
    assert {name for name, _ in crf.state_features_} == {"U:a", "U:b", "U:_B+1"}


@pytest.mark.parametrize(
    ("steps", "word", "expected"),
    [
        ("lower", "ÉCOLE", "école"),
        ("nfc", "e\u0301", "é"),
        ("prefix(2)", "žluť", "žl"),
        ("suffix(2)", "😀語ß", "語ß"),
        ("suffix(9)", "ab", "ab"),
        ("shape", "Éa\u0301-4語٣", "Xx-dad"),
        ("shape|collapse", "McDonald's", "XxXx'x"),
        (" lower | suffix( 3 ) ", "RUNNING", "ing"),
        (r'matches("^\d+$")', "12", "true"),
        (r'matches("[%|\])]\"")', 'a]"', "true"),
        (r'matches("^\d+$")', "1a", "false"),
        ("in(cities)", "Oslo", "false"),
        ("lower|in(cities)", "Oslo", "true"),
    ],
)
def test_transforms(steps, word, expected):
    template = Template(f"U%x[0,0|{steps}] %x[-1,0|{steps}]", {"cities": iter(["oslo"])})
    assert expand(pickle.loads(pickle.dumps(template)), [[word]]) == [[f"U{expected} _B-1"]]


def test_a_file_and_its_word_lists_as_people_save_them(write):
    write("\ufeffOslo\r\nNew York \r\n\r\n", "cities.txt")
    path = write("\ufeff# Unigram\r\nstray text\r\n U1:%x[0,0|in(cities.txt)] \r\n\r\nB", "t.tpl")
    template = Template.from_file(path)
    assert template.has_transitions
    assert expand(template, [["Oslo", "New York", ""]]) == [["U1:true"], ["U1:true"], ["U1:false"]]


def test_transitions_need_a_b_line():
    X, y = [["a", "b"]], [["X", "Y"]]
    assert CRF(template=Template("U%x[0,0]")).fit(X, y).transition_features_ == {}
    assert len(CRF(template=Template("B")).fit(X, y).transition_features_) == 4


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("U:%x[0]", "cannot read"),
        ("U:%y[0,0]", "cannot read"),
        ("U:%x[0,-1]", "cannot read"),
        ("U:%x[99,0]", "at most 32 tokens"),
        ("U:%x[0,0|upper]", "cannot read the transform 'upper'"),
        ("U:%x[0,0|suffix(0)]", "cannot read the transform"),
        ('U:%x[0,0|matches("(")]', "unterminated"),
        ("U:%x[0,0|in(names)]", "no word list 'names'"),
        ("U" + "%x[0,0]" * 33, "at most 32 macros"),
        ("u:%x[0,0]", "capital U or B"),
    ],
)
def test_a_bad_line_is_named(line, message):
    with pytest.raises(ValueError, match=f"line 2: .*{message}"):
        Template(f"B\n{line}")


@pytest.mark.parametrize("path", ["chunk.tpl", "Basic.tpl", "Users/template"])
def test_a_path_is_not_a_template(path):
    with pytest.raises(ValueError, match="from_file"):
        Template(path)


@pytest.mark.parametrize(("column", "cause"), [(2, "that is the label"), (5, "only 2 inputs")])
def test_a_column_that_is_no_input(column, cause, write):
    with pytest.raises(ValueError, match=f"line 2: the template reads column {column}.*{cause}"):
        CRF(template=Template(f"U%x[0,{column}]")).fit(read_conll(write("\na N X\nb V Y\n")))


@pytest.mark.parametrize("token", ["bare", ("a",), ("a", 3), ("a", "\ud800"), None])
def test_a_bad_row_is_refused_with_its_place(token):
    with pytest.raises((TypeError, ValueError), match="sequence 1, token 1: "):
        expand("U%x[0,1]", [[], [["a", "b"], token]])


def test_the_builtin_template_ignores_constant_columns(monkeypatch):
    monkeypatch.setattr("fastcrf.training.data.dataset.SHARD_TOKENS", 1)
    rows = [[("Ann", "-X-", "N", "B-PER")], [("left", "-X-", "V", "O")]]
    assert CRF().fit(Corpus.from_rows(rows)).model_.encoder.template.columns == (0, 2)
    constant = CRF().fit(Corpus.from_rows(rows, columns=[0, 1]))
    bare = CRF().fit([["Ann"], ["left"]], [["B-PER"], ["O"]])
    assert constant.state_features_ == pytest.approx(bare.state_features_, abs=1e-4)
    assert constant.predict([["Ann"]]) == [["B-PER"]]


def test_one_sequence_expands_as_a_block_does(demo_dir):
    corpus = list(read_conll(demo_dir / "train.conll"))
    far = Template("U:bias\nUa%x[-3,0]/%x[2,0|lower]x\nUb%x[32,0|suffix(2)]\nB")
    for crf in (CRF().fit(corpus), CRF(template=far).fit(corpus)):
        reader = crf.model_.inputs
        for tokens in [["Zoë"], ["a", "_B+1"], *map(list, corpus[:50])]:
            one, block = reader.encode_one(tokens), reader.encode(next(reader.blocks([tokens])))
            assert [a.tolist() for a in one.to_arrays()[:3]] == [a.tolist() for a in block[:3]]
