"""Builds the Cython kernels. LINEAGEC_CHECKED=1 adds bounds checks and the sanitizers."""

import os
import shutil
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

CHECKED = os.environ.get("LINEAGEC_CHECKED") == "1"
JOBS = os.cpu_count() or 1
SHARED = "lineagec.kernels._cython"  # Cython's own support code, compiled once instead of in every kernel
GENERATED = Path("build", "checked" if CHECKED else "cython")
STANDARD = "/std:c++17" if sys.platform == "win32" else "-std=c++17"

if sys.platform == "win32":
    compile_flags, link_flags = ["/O2"], []
elif CHECKED:
    link_flags = ["-fsanitize=address,undefined"]
    compile_flags = ["-O1", "-g", "-D_GLIBCXX_ASSERTIONS", "-fno-sanitize-recover=all", *link_flags]
else:
    # Without alignment, a tight loop can lose a seventh of its speed when unrelated code moves it.
    compile_flags, link_flags = ["-O2", "-ftree-vectorize", "-falign-loops=32", "-g0"], []


def extension(name, source, *flags, **options):
    flags = [*compile_flags, *flags]
    return Extension(name, [str(source)], extra_compile_args=flags, extra_link_args=link_flags, **options)


# Cython finds a .pxd by its package path, which the source tree does not have.
for interface in Path("kernels").rglob("*.pxd"):
    folder = Path("build/pxd/lineagec", interface.parent)
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy2(interface, folder)

GENERATED.mkdir(parents=True, exist_ok=True)
kernels = [
    extension(".".join(["lineagec", *source.with_suffix("").parts]), source, STANDARD, language="c++")
    for source in sorted(Path("kernels").rglob("*.pyx"))
]
setup(
    ext_modules=cythonize(
        [*kernels, extension(SHARED, GENERATED / "_cython.c")],
        nthreads=JOBS if sys.platform == "linux" and sys.version_info < (3, 14) else 0,  # where workers are forked
        build_dir=str(GENERATED),
        include_path=["build/pxd"],
        shared_utility_qualified_name=SHARED,
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
        },
    ),
    options={"build_ext": {"parallel": JOBS}},
)
