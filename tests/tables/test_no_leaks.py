import stat
import subprocess
import sys
from pathlib import Path

import pytest

from lineagec.frontends.tables import connect

# Other libraries are imported first, so that only what lineagec itself does is compared.
IMPORT_EVERYTHING = """
import atexit, csv, decimal, gc, importlib, locale, logging, os, pkgutil, random, signal, sys, tempfile, threading
import warnings
import dd.autoref, duckdb, lark, numpy, psutil, pysat.solvers, rich.console, scipy.optimize, scipy.sparse, scipy.special
import typer

def state():
    return dict(
        csv=(csv.field_size_limit(), csv.list_dialects()), decimal=repr(decimal.getcontext()), environ=dict(os.environ),
        folder=os.getcwd(), gc=(gc.isenabled(), gc.get_threshold()), locale=locale.setlocale(locale.LC_ALL),
        logging=(logging.root.level, list(logging.root.handlers)), random=random.getstate(),
        numpy=(numpy.geterr(), numpy.get_printoptions(), numpy.random.get_state()[1].tolist()),
        signals=[signal.getsignal(number) for number in signal.valid_signals()], threads=threading.active_count(),
        limits=(sys.getrecursionlimit(), sys.get_int_max_str_digits(), sys.getswitchinterval(), threading.stack_size()),
        hooks=(sys.excepthook, warnings.showwarning, warnings.formatwarning, sys.stdout, sys.stderr, list(sys.path)),
        warnings=list(warnings.filters), files=os.listdir(sys.argv[1]), denormals=5e-324 * float(len("x")),
    )

tempfile.tempdir = sys.argv[1]
before = state()
import lineagec

def import_all(package):
    for module in pkgutil.iter_modules(package.__path__, package.__name__ + "."):
        if not module.name.endswith(("torch", "__main__", "problog", "prolog")):  # These import other libraries.
            imported = importlib.import_module(module.name)
            if module.ispkg:
                import_all(imported)

import_all(lineagec)
after = state()
print([name for name in before if before[name] != after[name]], "lineagec.frontends.tables.delimited" in sys.modules)
"""


def test_importing_changes_no_global_state(tmp_path):
    run = subprocess.run([sys.executable, "-c", IMPORT_EVERYTHING, tmp_path], capture_output=True, text=True)
    assert run.stdout == "[] True\n", run.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="tests POSIX permissions")
@pytest.mark.parametrize("name", [None, "kb.duckdb"])
def test_only_their_owner_can_reach_spilled_rows(tmp_path, name):
    with connect(tmp_path / name if name else ":memory:", memory_limit="12MB", threads=1) as connection:
        connection.execute("CREATE TEMPORARY TABLE t AS SELECT hash(i) FROM range(2_500_000) r(i)")
        spilled = [Path(path) for (path,) in connection.sql("SELECT path FROM duckdb_temporary_files()").fetchall()]
        assert spilled and all(stat.S_IMODE(path.parents[1].stat().st_mode) == 0o700 for path in spilled)
