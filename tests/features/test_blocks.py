"""The same data gives the same result, whatever container it comes in."""

import numpy as np
import pytest

import fastcrf
from fastcrf import CRF, Corpus, Sentence, read_conll
from fastcrf.compat import sklearn_crfsuite


@pytest.fixture(scope="module")
def data(demo_dir):
    corpus = read_conll(demo_dir / "train.conll")
    return [[word for (word,) in sentence] for sentence in corpus], corpus.labels


def refilled(items):
    shared = []
    for item in items:
        shared[:] = item
        yield shared


def test_a_generator_may_refill_one_list(data, demo_crf):
    X, y = data
    assert CRF().fit(refilled(X), refilled(y)).loss_ == demo_crf.loss_
    assert CRF().fit(map(Sentence, refilled(X), refilled(y))).loss_ == demo_crf.loss_
    assert demo_crf.predict(refilled(X)) == demo_crf.predict(X)
    assert demo_crf.predict(X, allowed=refilled(y)) == y
    guess = [["O"] * len(labels) for labels in y]
    assert fastcrf.evaluate(refilled(y), refilled(guess)) == fastcrf.evaluate(y, guess)
    assert demo_crf.evaluate(refilled(X), refilled(guess)) == demo_crf.evaluate(X, guess)
    dicts = [[{"word": word} for word in words] for words in X]
    stand_in = sklearn_crfsuite.CRF().fit(dicts, y)
    assert stand_in.predict(refilled(dicts)) == stand_in.predict(dicts)

    def refill(token, word):
        token["word"] = word
        return token

    pool = [{} for _ in range(max(map(len, X)))]
    in_lists = (list(map(refill, pool, words)) for words in X)
    one_by_one = (map(refill, pool[:1] * len(words), words) for words in X)
    assert stand_in.predict(in_lists) == stand_in.predict(one_by_one) == stand_in.predict(dicts)


def test_rows_are_columns_however_they_come(data):
    pandas = pytest.importorskip("pandas")
    X, y = data
    rows = [[(word, word[-1]) for word in words] for words in X]
    corpus = Corpus.from_rows(rows, label=None)
    expected = CRF().fit(corpus, y)
    frames = [pandas.DataFrame(each, columns=["word", "last"]) for each in rows]
    arrays = [frame.to_numpy() for frame in frames]
    tuples = [list(frame.itertuples(index=False)) for frame in frames]
    views, tokens = list(map(list, arrays)), [s.tokens for s in corpus]
    for same in (tokens, frames, arrays, views, tuples, list(map(np.array, rows))):
        crf = CRF().fit(same, y)
        assert (crf.loss_, crf.predict(same)) == (expected.loss_, expected.predict(rows))
    assert ("Maria", "B-PER") in CRF().fit(rows, y).state_features_  # Plain tuples are names.


def test_a_sentence_makes_its_tokens_once(demo_dir):
    sentence = read_conll(demo_dir / "train.conll")[0]
    assert sentence.tokens is sentence.tokens and sentence[1] is sentence.tokens[1]


def test_a_corpus_takes_indices_and_masks(data, demo_dir):
    corpus, y = read_conll(demo_dir / "train.conll"), data[1]
    assert corpus[np.array([5, -1])].labels == corpus[[5, -1]].labels == [y[5], y[-1]]
    assert corpus[np.arange(len(y)) < 2].labels == y[:2] and not corpus[[]]
