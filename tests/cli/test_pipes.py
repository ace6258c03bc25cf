"""`fastcrf tag` answers an open pipe at once, and in little memory."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from fastcrf import HMM, read_conll

NAMES = "Ann B-PER\nLee I-PER\nleft O\n\nBob B-PER\n"
TAG = [sys.executable, "-m", "fastcrf", "tag", "-m"]
# This is the child's own peak. `ru_maxrss` would start from its parent's.
WITH_PEAK = """
import sys, fastcrf.cli
fastcrf.cli.main(sys.argv[1:])
print(*[line.split()[1] for line in open("/proc/self/status") if "VmHWM" in line])
"""


@pytest.mark.parametrize(
    "training, options, questions",
    [
        ((NAMES,), [], ["Ann\nleft\n\n", "# next one\nBob\n\n"]),
        ((NAMES,), ["--force", "--unknown", "?"], ["Ann ?\n\n", "Bob O\n\n"]),
        ((NAMES,), ["--sample=9", "--random-state=1"], ["Zoe\n\n", "Zoe\n\n"]),
        ((NAMES,), ["--text"], ["Ann left\n", "Bob\n"]),
        ((NAMES,), ["--format=spans"], ['{"text": "Ann"}\n', '{"text": "Bob"}\n']),
        (("X\ta\nY\tb\n", "--format=features"), [], ["?\ta\n\n", "?\tb\n\n"]),
        (("我们 喜欢\n", "--format=segmented"), [], ["我们喜欢\n", "喜欢\n"]),
    ],
)
def test_each_question_is_answered_before_the_next(run, train, write, training, options, questions):
    model, heard = train(*training), b""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with ThreadPoolExecutor() as pool, subprocess.Popen([*TAG, model, *options], **pipes) as child:
        for count, question in enumerate(questions, 1):
            expected = run("tag", "-m", model, write("".join(questions[:count])), *options).encode()
            child.stdin.write(question.encode())
            child.stdin.flush()
            try:
                heard += pool.submit(child.stdout.read, len(expected) - len(heard)).result(60)
            except BaseException:
                child.kill()
                raise
            assert heard == expected
    assert child.returncode == 0


@pytest.mark.measures_memory
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("option", ["--nbest=2000", "--sample=2000"])
def test_many_paths_take_little_memory(demo_dir, write, tmp_path, option):
    HMM().fit(read_conll(demo_dir / "train.conll")).save(model := tmp_path / "model")
    path = write("Anna\nflew\nto\nLisbon\nin\nMay\n.\n\n" * 500)
    arguments = ["tag", "-m", model, path, option, "-j2", "-o", "/dev/null"]
    assert int(subprocess.check_output([sys.executable, "-c", WITH_PEAK, *arguments])) < 150_000
