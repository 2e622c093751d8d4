"""Conformance: what a command can do, and where it is stopped."""

from coevo.files import MIB, File


def test_a_command_runs_among_the_inputs_and_gives_its_status_and_both_streams(shared_sandbox):
    ran = shared_sandbox.run("pwd; cat input.txt; echo oops >&2; cat; printf '\\xff'; exit 3")
    assert (ran.output, ran.status, ran.ok) == ("/app\ngiven\noops\n\ufffd", "exit status 3", False)


def test_files_outlive_a_command_and_belong_to_one_sandbox(start, inputs):
    first, second = start(), start()
    first.run("echo changed > input.txt; export LEFT=1; cd /tmp")
    assert first.run('cat input.txt; echo "[$LEFT]"').output == "changed\n[]\n"
    assert second.run("cat input.txt").output == (inputs / "input.txt").read_text() == "given\n"


def test_a_command_that_cannot_be_passed_fails_without_running(shared_sandbox):
    for text in ("\0", "\ud800", "x" * 200_000):
        ran = shared_sandbox.run(f"touch ran # {text}")
        assert (ran.exit_code, "Put it in a file" in ran.output) == (2, True)
    assert not shared_sandbox.run("test -e ran").ok


def test_a_deleted_working_folder_can_be_put_back(sandbox):
    sandbox.run("rm -rf /app")
    assert sandbox.run("mkdir /app").ok
    assert sandbox.run("pwd").output == "/app\n"


def test_a_sandbox_survives_a_command_that_signals_its_own_processes(sandbox):
    sandbox.run("for signal in HUP INT TERM ALRM KILL; do kill -$signal 1; done; kill -9 $PPID $$")
    assert sandbox.run("echo alive").output == "alive\n"


def test_a_slow_command_is_stopped_with_its_output_and_the_sandbox_goes_on(start):
    sandbox = start(seconds=2)
    ran = sandbox.run("trap '' TERM; echo begun; sleep 300")
    assert (ran.status, ran.ok) == ("stopped at the time limit", False)
    assert ran.output.startswith("begun\n")
    assert sandbox.run("true").ok


def test_long_output_keeps_its_head_and_tail(start):
    ran = start(output_bytes=1000).run("echo first; head -c 20000000 /dev/zero; echo last")
    assert ran.ok
    assert ran.output.startswith("first\n")
    assert ran.output.endswith("last\n")
    assert len(ran.output) < 1100


def test_a_file_stops_growing_at_the_limit_which_cannot_be_raised(start):
    sandbox = start(file_bytes=MIB)
    assert not sandbox.run("ulimit -f unlimited; head -c 5000000 /dev/zero > big").ok
    assert sandbox.run("stat -c %s big").output == f"{MIB}\n"


def test_memory_is_limited_over_all_processes_together(start):
    sandbox = start(memory_bytes=120 * MIB, seconds=20)
    hold = "python3 -c 'import time; held = b\"x\" * (70 << 20); time.sleep({})'"
    assert sandbox.run(f"for _ in 1 2 3; do {hold.format(300)} & done; wait -n").exceeded == "memory"
    assert sandbox.run(hold.format(0.2)).ok


def test_memory_that_forked_workers_share_counts_once(start):
    sandbox = start(memory_bytes=150 * MIB)
    script = b"import os, time\nheld = b'x' * (60 << 20)\nos.fork(); os.fork()\ntime.sleep(0.4)"
    sandbox.write("/app", {"workers.py": File(script)})
    assert sandbox.run("python3 workers.py").ok


def test_the_number_of_processes_is_limited(start):
    sandbox = start(processes=30, seconds=20)
    script = b"import os, time\nfor _ in range(100):\n  if not os.fork(): break\ntime.sleep(300)"
    sandbox.write("/app", {"crowd.py": File(script)})
    assert sandbox.run("python3 crowd.py").exceeded == "process"
    assert sandbox.run("for _ in {1..10}; do sleep 0.1 & done; wait").ok


def test_run_on_passes_every_path_once_however_many_there_are(sandbox):
    paths = [f"/some folder/it's $({n})/{'x' * 60}" for n in range(3000)]
    sandbox.run("mkdir /out")
    sandbox.run_on("echo never >> /out/list", [])
    sandbox.run_on("printf >> /out/list '%s\\n'", paths)
    assert sandbox.read("/out")["list"].text.splitlines() == paths
