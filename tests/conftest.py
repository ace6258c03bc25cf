import os
import random
from pathlib import Path
from xml.etree import ElementTree

import pytest

import fastcrf
from fastcrf.cli import main


@pytest.fixture(scope="session")
def data_dir():
    if not os.environ.get("FASTCRF_DATA"):
        pytest.skip("needs the real corpora: set FASTCRF_DATA")
    return Path(os.environ["FASTCRF_DATA"])


@pytest.fixture(scope="session")
def demo_dir():
    return fastcrf.DEMO_DATA


@pytest.fixture(scope="session")
def demo_crf():
    return fastcrf.CRF().fit(fastcrf.read_conll(fastcrf.DEMO_DATA / "train.conll"))


@pytest.fixture
def write(tmp_path):
    """Write text, or bytes, exactly as given and return the path."""

    def write(content, name="data.txt"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture(scope="session")
def random_data():
    """Seeded dict sequences: frequent and rare attributes, twins, and values of either sign."""

    def random_data(n_labels, n_sequences=12, *, valued=True, max_length=7, seed=0):
        rng = random.Random(seed)
        labels = [f"L{i}" for i in range(n_labels)]
        y = [rng.choices(labels, k=rng.randint(1, max_length)) for _ in range(n_sequences)]
        y += [labels[start : start + max_length] for start in range(0, n_labels, max_length)]

        def token(label):
            rare = rng.randrange(10 * n_sequences)
            hint = label if rng.random() < 0.6 else rng.choice(labels)
            names = "bias", f"hint={hint}", f"common={rng.randrange(3)}", f"rare={rare}"
            values = {name: rng.choice([1, 0.5, -2]) if valued else 1.0 for name in names}
            return values | {f"twin={rare}": values[f"rare={rare}"]}

        return [list(map(token, row)) for row in y], y

    return random_data


@pytest.fixture(scope="session")
def addresses(data_dir):
    collection = ElementTree.parse(data_dir / "usaddress/labeled.xml").getroot()
    return ["".join(address.itertext()) for address in collection]


@pytest.fixture
def run(capsysbinary):
    def run(*arguments, status=0, encoding="utf-8"):
        assert main(list(map(str, arguments))) == status
        out, err = capsysbinary.readouterr()
        assert status or not err
        return err.decode() if status else out.decode(encoding)

    return run


@pytest.fixture
def train(run, write, tmp_path):
    def train(text, *options, name="train.txt"):
        run("train", write(text, name), "-m", tmp_path / "model", "--c2", "0.01", *options)
        return tmp_path / "model"

    return train
