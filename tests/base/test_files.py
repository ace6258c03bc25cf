"""Saving works wherever a file can be written, and leaves nothing behind."""

import errno
import gzip
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import fastcrf
from fastcrf._base.files import replacing
from fastcrf.compat import pycrfsuite

WORDS = ["Anna", "flew", "to", "Lisbon"]
TERMINATED = """
import signal, sys
from fastcrf._base.files import replacing
with replacing(sys.argv[1]) as stream:
    stream.write(b"half")
    signal.raise_signal(signal.SIGTERM)
"""


def failing(code):
    def fail(*_):
        raise OSError(code, os.strerror(code))

    return fail


@pytest.mark.parametrize("opener, mode", [(gzip.open, "wb"), (open, "ab")])
def test_a_model_saves_to_a_stream_that_cannot_seek_back(demo_crf, tmp_path, opener, mode):
    with opener(tmp_path / "model", mode) as stream:
        demo_crf.save(stream)
    with opener(tmp_path / "model", "rb") as stream:
        assert fastcrf.load(stream).predict([WORDS]) == demo_crf.predict([WORDS])


@pytest.mark.parametrize("call, code", [("chmod", errno.EPERM), ("replace", errno.EBUSY)])
def test_a_file_system_that_refuses_a_step_loses_nothing(write, monkeypatch, call, code):
    path = write("old")
    path.chmod(0o600)
    monkeypatch.setattr(os, call, failing(code))
    with replacing(path) as stream:
        stream.write(b"new")
    assert (path.read_text(), list(path.parent.iterdir())) == ("new", [path])
    assert os.name != "posix" or path.stat().st_mode & 0o777 == 0o600


def test_content_that_cannot_be_put_in_place_is_kept_and_named(write, monkeypatch):
    monkeypatch.setattr(os, "replace", failing(errno.EBUSY))
    monkeypatch.setattr(shutil, "copyfile", failing(errno.ENOSPC))
    with pytest.raises(OSError, match="is kept in") as caught, replacing(write("old")) as stream:
        stream.write(b"new")
    assert Path(caught.value.strerror.partition("kept in ")[2]).read_text() == "new"


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_sigterm_leaves_only_the_old_file(write):
    path = write("old")
    assert subprocess.run([sys.executable, "-c", TERMINATED, path]).returncode == -signal.SIGTERM
    assert (path.read_text(), list(path.parent.iterdir())) == ("old", [path])


@pytest.mark.skipif(os.name != "posix", reason="Windows cannot open such a file twice")
def test_whoever_holds_a_temporary_file_open_sees_the_model(demo_crf):
    trainer = pycrfsuite.Trainer(verbose=False)
    trainer.append([["a"], ["b"]], "XY")
    with tempfile.NamedTemporaryFile() as file:
        demo_crf.save(file.name)
        assert fastcrf.load(file).classes_ == demo_crf.classes_
        trainer.train(file.name)
        file.seek(0)
        assert fastcrf.load(file).classes_ == ["X", "Y"]
