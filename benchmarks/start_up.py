"""What a program pays before it tags: imports, and a model's size and loading."""

import os
import pickle
import subprocess
import sys
from dataclasses import dataclass

from benchmarks.jobs import Result, Run, TrainedModel
from benchmarks.measure import Cost

TIMER = "import time; {}; start = time.perf_counter(); {}; print(time.perf_counter() - start)"


@dataclass(frozen=True)
class StartUp:
    """A statement in a new interpreter, after another that is not timed. MODEL is that of `fit`."""

    statement: str
    before: str = "pass"
    fit: TrainedModel | None = None

    def measure(self, run: Run) -> Result:
        name, path = f"`{self.statement}`", ""
        if self.fit:
            path = model = pickle.loads(self.fit.native(run).read_bytes())
            if not isinstance(model, str):
                model.save(path := str(run.scratch / "start-up.fcrf"))
            name += f", of {os.path.getsize(path) / 1e6:.1f} MB"
        code = TIMER.format(f"MODEL = {path!r}; {self.before}", self.statement)
        # With compiled modules, as an installed package has. The first run writes them.
        command = [sys.executable, "-X", f"pycache_prefix={run.scratch}", "-c", code]
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
        times = [subprocess.check_output(command, env=environment) for _ in range(1 + run.repeat)]
        return Result(name, Cost(min(map(float, times)), None))
