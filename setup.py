"""Builds the extensions. The rest of the packaging is in pyproject.toml."""

import os
import sys
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

MSVC = sys.platform == "win32"
X86_64 = sysconfig.get_platform().endswith("x86_64")

CHECKED = bool(os.environ.get("FASTCRF_SANITIZE"))  # see `make sanitize`

SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"] * CHECKED
OPTIMISATION = ["-O2", "-g1", *SANITIZERS] if CHECKED else ["-O3", "-g0"]
COMMON_FLAGS = ["/D__builtin_prefetch=(void)"] if MSVC else [*OPTIMISATION, "-ffp-contract=fast"]
# The kernels rely on inlining to fix their tile sizes, and the readers of attributes gain by it.
INLINE_FLAGS = [] if MSVC or CHECKED else ["-DCYTHON_INLINE=inline __attribute__((always_inline))"]
BUILD_FLAGS = {"baseline": []}
if X86_64:
    BUILD_FLAGS |= {"avx2": ["-mavx2", "-mfma"], "avx512": ["-mavx512f", "-mavx2", "-mfma"]}


def extensions() -> list[Extension]:
    found = []
    for source in sorted(Path("fastcrf").rglob("*.pyx")):
        is_build = source.parent.name == "builds"
        if is_build and source.stem not in BUILD_FLAGS:
            continue
        found.append(
            Extension(
                ".".join(source.with_suffix("").parts),
                [source.as_posix()],
                include_dirs=["fastcrf/_kernels"],
                depends=["fastcrf/_kernels/simd.h"],
                extra_compile_args=COMMON_FLAGS
                + INLINE_FLAGS * (is_build or source.stem in ("_attributes", "_sparse"))
                + BUILD_FLAGS.get(source.stem, []),
                extra_link_args=SANITIZERS,
            )
        )
    return found


setup(
    ext_modules=cythonize(
        extensions(),
        build_dir="build/cython",
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "wraparound": False,
            "initializedcheck": CHECKED,
            "cdivision": True,
            "auto_pickle": False,
        },
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
