"""Real processes, killed in the middle of a run."""

import asyncio
import multiprocessing
import os
import signal
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest
from distributed import LocalCluster, Worker

from coevo.cli.main import main
from coevo.sandbox.docker.engine import LABEL, connect
from tests.batch.task_sets import add_task, outcomes, results, task_of, until
from tests.scripted_model import TOKENS_PER_REPLY, Silence
from tests.tiny_task import bash, skill


@pytest.fixture
def fork():
    processes = multiprocessing.get_context("forkserver")  # so that the slow imports are done once
    processes.set_forkserver_preload(["litellm", "coevo.engine.graph", "langgraph.checkpoint.sqlite"])
    started = []

    def start(target, *arguments):
        started.append(processes.Process(target=target, args=arguments))
        started[-1].start()
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.join()


@pytest.fixture
def stalled(model):
    """Each task takes two replies. The first request for a's second gets none."""
    event = threading.Event()

    def generator(request):
        if len(request.messages) == 2:
            return bash("echo kept > /tmp/note")
        if task_of(request) == "a" and not event.is_set():
            event.set()
            return Silence()
        return bash("cat /tmp/note") + skill()

    model.script(generator=[generator])
    return event


def assert_only_the_call_in_flight_was_repeated(model, names):
    calls = Counter((task_of(request), len(request.messages) // 2) for request in model.requests)
    assert calls == {**{(name, turn): 1 for name in names for turn in (1, 2)}, ("a", 2): 2}
    assert results()["tokens"] == 2 * len(names) * TOKENS_PER_REPLY


def command_line(variables, *arguments):
    os.environ.update(variables)
    main(arguments)


def serve(scheduler):
    async def until_closed():
        async with Worker(scheduler, nthreads=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as worker:
            await worker.finished()

    asyncio.run(until_closed())


def kill_the_holder_of_a(workers, stalled):
    assert stalled.wait(120)
    for process in (psutil.Process(worker.pid) for worker in workers):
        if any(file.path.endswith("runs/a/1/.lock") for file in process.open_files()):
            process.kill()


@pytest.mark.thorough
def test_a_killed_workers_run_is_finished_by_another(batch, model, fork, stalled, needs_bubblewrap):
    add_task("a")
    for name in "bc":
        add_task(name, hidden=False)
    loopback = {"host": "127.0.0.1", "scheduler_port": 0, "protocol": "tcp", "dashboard_address": None}
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=0, scheduler_kwargs=quiet, **loopback) as cluster,
        ThreadPoolExecutor() as pool,
    ):
        workers = [fork(serve, cluster.scheduler_address) for _ in range(2)]
        until(lambda: len(cluster.scheduler.workers) == 2)
        killing = pool.submit(kill_the_holder_of_a, workers, stalled)
        batch("--one-pass", "--cluster", cluster.scheduler_address)
        killing.result()
    assert outcomes() == {"a/1": "verified", "b/1": "unverified", "c/1": "unverified"}
    assert_only_the_call_in_flight_was_repeated(model, "abc")


@pytest.mark.thorough
def test_a_killed_batch_goes_on_and_leaves_no_container(batch, model, fork, stalled, base_image):
    for name in "ab":
        add_task(name, hidden=False)
    flags = ["--one-pass", "--jobs=1", "--sandbox=docker", f"--base-image={base_image}"]
    process = fork(command_line, dict(os.environ), "batch", "suite", "--run-dir=out", *flags)

    def containers():
        with closing(connect()) as client:
            labels = (c["Labels"][LABEL] for c in client.api.containers(all=True, filters={"label": LABEL}))
            return [label for label in labels if int(label.split()[-1]) in (process.pid, os.getpid())]

    assert stalled.wait(120)
    assert containers()
    assert "being run by another process" in batch(*flags).stderr
    process.kill()
    process.join()
    batch(*flags)
    assert outcomes() == {"a/1": "unverified", "b/1": "unverified"}
    assert_only_the_call_in_flight_was_repeated(model, "ab")
    assert containers() == []


@pytest.mark.thorough
def test_ctrl_c_ends_a_batch_at_once(fork, stalled, configured, needs_bubblewrap):
    add_task("a", hidden=False)
    process = fork(command_line, dict(os.environ), "batch", "suite", "--run-dir=out", "--one-pass")
    assert stalled.wait(120)
    os.kill(process.pid, signal.SIGINT)
    process.join(60)
    assert (process.exitcode, outcomes()) == (130, {"a/1": "pending"})
