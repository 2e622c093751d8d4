"""Conformance: a command can ask the host, if the sandbox is opened with an answer."""

import shlex
import signal
import threading

import pytest

from coevo.sandbox.base import HOST_SOCKET, MAX_REQUEST_BYTES, Limits, Spec

ASK = f"""
import socket
def ask(line, wait=True):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect("{HOST_SOCKET}")
        connection.sendall(line + b"\\n")
        return wait and connection.makefile("rb").read()
"""


def asking(code):
    return f"python3 -I -c {shlex.quote(ASK + code)}"


def test_each_command_gets_answers_of_any_size_even_after_one_was_not_waited_for(image):
    with image.open(Spec(Limits(seconds=60), answer=lambda line: line.strip().upper())) as sandbox:
        assert sandbox.run(asking("ask(b'lost', False); print(ask(b'a'), ask(b'b'))")).output == (
            "b'A\\n' b'B\\n'\n"
        )
        assert sandbox.run(asking("assert ask(b'c' * 3_000_000) == b'C' * 3_000_000 + b'\\n'")).ok


def test_the_host_reads_no_more_of_a_question_than_its_limit(image):
    sizes = []
    with image.open(Spec(Limits(seconds=60), answer=lambda line: sizes.append(len(line)) or b"")) as sandbox:
        sandbox.run(asking(f"ask(b'x' * {MAX_REQUEST_BYTES + 100})"))
    assert sizes == [MAX_REQUEST_BYTES]


def test_an_interrupt_does_not_wait_for_an_answer(image):
    released, answered = threading.Event(), threading.Event()

    def answer(_):
        signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
        released.wait(60)
        answered.set()
        return b""

    before = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt), image.open(Spec(answer=answer)) as sandbox:
        sandbox.run(asking("ask(b'a')"))
    signal.signal(signal.SIGUSR1, before)
    assert not answered.is_set()
    released.set()


def test_there_is_no_one_to_ask_otherwise(shared_sandbox):
    assert "FileNotFoundError" in shared_sandbox.run(asking("ask(b'a')")).output
