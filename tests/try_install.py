"""Install each source in a new environment outside the checkout; run the demo and the README."""

import argparse
import os
import re
import subprocess
import venv
from pathlib import Path
from tempfile import TemporaryDirectory

README = Path(__file__).parent.parent / "README.md"


def try_install(source, folder, with_compiler):
    venv.create(folder / "env", with_pip=True)
    programs = folder / "env" / "bin"
    path = [str(programs), *os.environ["PATH"].split(os.pathsep) * with_compiler]
    environment = os.environ | {"PATH": os.pathsep.join(path), "PYTHONPATH": ""}
    examples = re.findall(r"```python\n(.*?)```", README.read_text("utf-8"), re.DOTALL)
    for command in (
        ["pip", "install", "--quiet", source],
        ["fastcrf", "demo"],
        ["python", "-c", "\n".join(examples)],
    ):
        subprocess.run(command, cwd=folder, env=environment, check=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="+", help="a wheel, an sdist or a URL")
    parser.add_argument("--no-compiler", action="store_true", help="with nothing else on PATH")
    options = parser.parse_args()
    for source in options.sources:
        with TemporaryDirectory() as folder:
            located = source if "://" in source else os.path.abspath(source)
            try_install(located, Path(folder), not options.no_compiler)
