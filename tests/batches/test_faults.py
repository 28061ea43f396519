"""Real faults, with a scheduler and worker processes on loopback."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pytest

import lineagec as lc
from lineagec.cli import main
from lineagec.frontends.query.batches import compile_batch, evaluate_batch
from lineagec.frontends.tables import ResultTable

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses signals and resource limits")

PARTITIONS = 4
# While the file `hold` exists, a worker stops just before one shard takes its name, with the draft on disk.
WORKER = """
import asyncio, os, pathlib, sys, time, distributed
address, folder = sys.argv[1], pathlib.Path(sys.argv[2])

def pause(event, arguments):
    if event == "os.rename" and "part-00002" in str(arguments[1]) and (folder / "hold").exists():
        (folder / f"held-{os.getpid()}").touch()
        while (folder / "hold").exists():
            time.sleep(0.01)

async def work():
    async with distributed.Worker(address, host="127.0.0.1", nthreads=1, dashboard_address="127.0.0.1:0",
                                  local_directory=folder, death_timeout=20) as worker:
        await worker.finished()

sys.addaudithook(pause)
asyncio.run(work())
"""


def until(condition):
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


class Cluster:
    def __init__(self, client, folder):
        self.client, self.address, self.folder, self.workers = client, client.scheduler.address, folder, []

    def add_worker(self):
        command = [sys.executable, "-c", WORKER, self.address, self.folder]
        self.workers.append(subprocess.Popen(command, stderr=subprocess.DEVNULL, cwd=self.folder))

    def held_worker(self):
        marker = until(lambda: next(self.folder.glob("held-*"), None))
        marker.unlink()
        return next(worker for worker in self.workers if marker.name == f"held-{worker.pid}")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    options = {"n_workers": 0, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with distributed.LocalCluster(**options) as local, distributed.Client(local, set_as_default=False) as client:
        cluster = Cluster(client, tmp_path_factory.mktemp("cluster"))
        try:
            cluster.add_worker()
            cluster.add_worker()
            client.wait_for_workers(2, 60)
            yield cluster
        finally:
            for worker in cluster.workers:
                worker.kill()
                worker.wait()


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("inputs"), np.arange(4000)
    answers = np.where(rows < 3000, rows // 10, 300)  # the last partition is the largest
    ResultTable({"answer": answers, "x": rows // 5, "y": 1000 + rows}).write(folder / "d.parquet")
    ResultTable({"id": np.arange(5000), "p": np.linspace(0.01, 0.5, 5000)}).write(folder / "p.parquet")
    return folder / "d.parquet", folder / "p.parquet"


def assert_whole(folder, files):
    assert lc.load(folder).probability().tolist() == lc.compile(lc.read(*files)).probability().tolist()
    assert not list(folder.glob(".*"))


def finished(folder):
    return {path.name: path.stat().st_mtime_ns for path in folder.glob("*.done")}


def command_line(files, folder):
    arguments = ["compile", files[0], "--probs", files[1], "-o", folder, "--partitions", PARTITIONS]
    return [sys.executable, "-c", "import sys, lineagec.cli; sys.exit(lineagec.cli.main())", *map(str, arguments)]


def test_workers_give_the_values_of_a_local_run(cluster, files, tmp_path, capsys):
    assert list(evaluate_batch(*files, scheduler=cluster.client)) == list(evaluate_batch(*files))
    (tmp_path / "f.cnf").write_text("p cnf 2 1\n1 2 0\n")
    remote = ["--scheduler", cluster.address]
    dumps = [str(files[0]), str(tmp_path / "f.cnf"), str(tmp_path / "absent.csv")]
    assert main(["compile", *dumps, "--probs", str(files[1]), "-o", str(tmp_path / "out"), *remote]) == 2
    assert_whole(tmp_path / "out" / "d", files)
    assert main(["eval", str(tmp_path / "out" / "f"), *remote]) == 0
    assert capsys.readouterr().out == "answer,count\nf,3\n"


def test_a_killed_client_loses_nothing_finished(cluster, files, tmp_path):
    (cluster.folder / "hold").touch()
    with subprocess.Popen([*command_line(files, tmp_path), "--scheduler", cluster.address]) as client:
        try:
            cluster.held_worker()
            kept = until(lambda: finished(tmp_path))
            with pytest.raises(lc.Error, match="not finished"):
                lc.load(tmp_path)
        finally:
            client.send_signal(signal.SIGKILL)
            (cluster.folder / "hold").unlink()
    until(lambda: list(tmp_path.glob("part-00002*.done")))
    assert compile_batch(*files, output=tmp_path, scheduler=cluster.client).skipped > len(kept)
    assert kept.items() <= finished(tmp_path).items()
    assert_whole(tmp_path, files)


def test_a_killed_worker_is_replaced_by_another(cluster, files, tmp_path):
    (cluster.folder / "hold").touch()
    with ThreadPoolExecutor(1) as pool:
        batch = pool.submit(compile_batch, *files, output=tmp_path, partitions=PARTITIONS, scheduler=cluster.client)
        try:
            worker = cluster.held_worker()
            assert list(tmp_path.glob(".*.lcc"))
            worker.kill()
            worker.wait()
        finally:
            (cluster.folder / "hold").unlink()
        assert batch.result(60).answers == 301
    assert_whole(tmp_path, files)


def test_a_failed_write_keeps_the_shards_that_fit(files, tmp_path):
    """A limit on the size of files makes the system refuse a write midway, as a full disk does."""
    import resource

    compile_batch(*files, output=tmp_path / "sizes", partitions=PARTITIONS)
    limit = max(path.stat().st_size for path in (tmp_path / "sizes").iterdir()) - 1
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    script = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({limit}, {before[1]})); "
    command = command_line(files, tmp_path / "out")
    done = subprocess.run([*command[:2], script + command[2], *command[3:]], capture_output=True, text=True)
    assert done.returncode == 2 and "cannot write" in done.stderr and "Traceback" not in done.stderr
    with pytest.raises(lc.Error, match="not finished"):
        lc.load(tmp_path / "out")
    assert 0 < compile_batch(*files, output=tmp_path / "out").skipped < PARTITIONS
    assert_whole(tmp_path / "out", files)


def test_a_full_disk(files, tmp_path):
    mount = ["mount", "-t", "tmpfs", "-o", "size=96k", "tmpfs", tmp_path]
    if os.geteuid() or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("cannot mount a small disk")
    try:
        with pytest.raises(lc.Error, match="No space left"):
            compile_batch(*files, output=tmp_path, partitions=PARTITIONS)
        kept = len(finished(tmp_path))
        subprocess.run(["mount", "-o", "remount,size=4m", tmp_path], check=True)
        assert 0 < kept == compile_batch(*files, output=tmp_path).skipped
        assert_whole(tmp_path, files)
    finally:
        subprocess.run(["umount", tmp_path], check=True)


def test_only_workers_need_lineagec(files, tmp_path):
    script = """
import asyncio, sys, distributed
sys.modules["lineagec"] = None
async def serve():
    async with distributed.Scheduler(host="127.0.0.1", port=0, dashboard_address="127.0.0.1:0") as scheduler:
        async with distributed.Worker(scheduler.address, host="127.0.0.1", dashboard_address="127.0.0.1:0") as worker:
            print(scheduler.address, flush=True)
            await asyncio.to_thread(input)
        print("the worker has left", flush=True)
        await scheduler.finished()
asyncio.run(serve())
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with ExitStack() as stack:
        scheduler = stack.enter_context(subprocess.Popen([sys.executable, "-c", script], text=True, **pipes))
        stack.callback(scheduler.kill)
        address = scheduler.stdout.readline().strip()
        with pytest.raises(lc.Error, match="install this version of lineagec"):
            evaluate_batch(*files, scheduler=address)
        print(file=scheduler.stdin, flush=True)
        scheduler.stdout.readline()
        command = [sys.executable, "-c", WORKER, address, tmp_path]
        stack.callback(stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL, cwd=tmp_path)).kill)
        assert list(evaluate_batch(*files, scheduler=address)) == list(evaluate_batch(*files))
