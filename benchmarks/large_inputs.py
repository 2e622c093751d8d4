"""What a large input folder adds to a whole run, beside a tiny one and beside copying the folder.

python -m benchmarks.large_inputs bubblewrap|docker [--base-image IMAGE] [--megabytes 1024] [--files 10000]

The task is the tests' tiny one, with a loopback model that answers at once. It is run as it is, with
`--megabytes` more inputs in eight files, and with `--files` more small ones. Under bubblewrap the clock is
CPU time. Docker's work is done in its engine, so there it is the wall clock, and it includes the build.

- Copies: the bytes of inputs that coevo copied or sent to the engine, over the folder's size.
- Added time: the run's time less the tiny run's, over that of one `shutil.copytree` and its removal.
- First prompt: its characters, over those of the tiny run's.
"""

import argparse
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest.mock import patch
from urllib.parse import parse_qs, urlsplit

import docker

import coevo
from benchmarks.clock import cpu_time
from coevo.sandbox.docker.engine import connect
from coevo.sandbox.sandboxes import Sandboxes
from tests import tiny_task
from tests.copies import noting_copies
from tests.scripted_model import ScriptedModel

LINE = "1234567," * 15 + "1234567\n"


@dataclass(frozen=True)
class Measure:
    seconds: float
    sandboxes: int
    copied: int
    prompt: int


def make_task(folder: Path, files: int, size: int) -> Path:
    (more := tiny_task.make_task(folder) / "environment/more").mkdir()
    (more / ".new").write_bytes(os.urandom(16))  # so that no image is cached, or shared with another task
    for number in range(files):
        (more / f"{number}.csv").write_text(LINE * (size // len(LINE)))
    return folder


def measure(
    task: Path, settings: coevo.Settings, model: ScriptedModel, clock: Callable[[], float]
) -> Measure:
    sent, built, send = [], [], docker.APIClient.send

    def counting(api: docker.APIClient, request: Any, **options: Any) -> Any:
        sent.append(int(request.headers.get("Content-Length", 0)))
        built.extend(parse_qs(urlsplit(request.url).query).get("t", []))
        return send(api, request, **options)

    model.requests.clear()
    with (
        noting_copies() as copies,
        patch.object(docker.APIClient, "send", counting),
        patch.object(Sandboxes, "open", autospec=True, side_effect=Sandboxes.open) as opened,
        tempfile.TemporaryDirectory() as run,
    ):
        began = clock()
        if coevo.evolve(task, settings, run_dir=run).outcome != "verified":
            sys.exit("The task was not verified, so there is nothing to compare.")
        seconds = clock() - began
    for tag in built:
        connect().images.remove(tag, force=True)  # its last container may still be going
    copied = sum(sent) + sum(path.stat().st_size for path in copies if path.is_relative_to(task))
    prompt = sum(len(message["content"]) for message in model.asked("generator")[0].messages)
    return Measure(seconds, opened.call_count, copied, prompt)


def copying(folder: Path, clock: Callable[[], float]) -> float:
    began = clock()
    with tempfile.TemporaryDirectory() as target:
        shutil.copytree(folder, target, dirs_exist_ok=True)
    return clock() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sandbox", choices=["bubblewrap", "docker"])
    parser.add_argument("--base-image", default=coevo.Settings().base_image)
    parser.add_argument("--megabytes", type=int, default=1024)
    parser.add_argument("--files", type=int, default=10_000)
    options = parser.parse_args()
    clock = cpu_time if options.sandbox == "bubblewrap" else time.perf_counter
    shapes = {
        f"{options.megabytes} MiB": (8, options.megabytes << 17),
        f"{options.files} files": (options.files, 4096),
    }
    with ScriptedModel() as model, tempfile.TemporaryDirectory() as folder:
        model.script(
            generator=[tiny_task.skill()],
            tester=[tiny_task.STRONG_SUITE],
            fresh_agent=[tiny_task.USES_THE_SKILL],
        )
        settings = coevo.Settings(**model.settings, sandbox=options.sandbox, base_image=options.base_image)
        _warm_up, tiny = (
            measure(make_task(Path(folder, name), 0, 0), settings, model, clock) for name in "ab"
        )
        print(
            f"tiny: {tiny.seconds:.1f} s, {tiny.sandboxes} sandboxes, first prompt {tiny.prompt} characters"
        )
        for name, (files, size) in shapes.items():
            task = make_task(Path(folder, name), files, size)
            found, one_copy = measure(task, settings, model, clock), copying(task, clock)
            added = (found.seconds - tiny.seconds) / one_copy
            print(
                f"{name}: {found.copied / (files * size):.1f} copies for {found.sandboxes} sandboxes; "
                f"{found.seconds:.1f} s, which adds the time of {added:.1f} "
                f"copies ({one_copy:.2f} s each); first prompt {found.prompt / tiny.prompt:.2f} times",
                flush=True,
            )
            shutil.rmtree(task)


if __name__ == "__main__":
    main()
