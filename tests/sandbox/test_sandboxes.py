"""Conformance: test tools and declared packages reach a sandbox, and its image stays as it is."""

import os
import shutil
import ssl
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
import trustme

from coevo.files import File
from coevo.pip_requirements import RequirementError, declared
from coevo.sandbox.base import Spec
from coevo.sandbox.docker.image import DockerImage
from coevo.sandbox.environment import Environment
from coevo.sandbox.packages import Python
from coevo.sandbox.sandboxes import Sandboxes

SUITE = b"""
import subprocess, sys
from hypothesis import given, settings, strategies

@settings(max_examples=3)
@given(strategies.integers())
def test_property(n):
    assert n + 0 == n

def test_python_starts_again():
    subprocess.run([sys.executable, "-c", "import zlib"], check=True)

def test_failure():
    assert False
"""


def import_after_a_suite(sandboxes):
    with sandboxes.open(for_tests=True) as sandbox:
        sandbox.write("/suite", {"test_it.py": File(SUITE)})
        report = sandboxes.pytest.run(sandbox, "/suite")
        assert [result.status for result in report.results] == ["passed", "passed", "failed"], report.log
        return sandbox.run("cd /; python3 -c 'import hypothesis'")


@pytest.fixture(scope="session")
def python(image):
    return Python.of(image)


def test_pytest_and_hypothesis_run_without_joining_the_images_packages(image, tmp_path):
    sandboxes = Sandboxes(image, (), Spec(), tmp_path)
    assert sandboxes.has_python
    assert "No module named 'hypothesis'" in import_after_a_suite(sandboxes).output


@pytest.mark.thorough
def test_suites_run_in_an_image_that_has_no_python(base_image, bare_image, tmp_path):
    (tmp_path / "Dockerfile").write_text(f"FROM {bare_image}\nWORKDIR /root\n")
    image = DockerImage(Environment(tmp_path), base_image, {})
    sandboxes = Sandboxes(image, (), Spec(), tmp_path)
    assert not sandboxes.has_python
    assert "python3: command not found" in import_after_a_suite(sandboxes).output


def test_declared_packages_are_importable_and_a_skills_come_before_the_tasks(
    image, publish, tmp_path, monkeypatch
):
    monkeypatch.setattr("coevo.sandbox.sandboxes.TEST_TOOLS", ())
    for name, version in (("shared", "1"), ("shared", "2"), ("needed", "1")):
        publish(name, version)
    publish("scripted", "1", requires=["needed"])
    sandboxes = Sandboxes(image, declared({"requirements.txt": File(b"shared==1")}), Spec(), tmp_path)
    script = File(b'# /// script\n# dependencies = ["scripted", "shared>=2"]\n# ///\n')
    packages = sandboxes.python.install(declared({"scripts/run.py": script}))

    show = "python3 -c 'import shared; print(shared.VERSION); import scripted, needed'"
    with sandboxes.open(packages=packages) as sandbox:
        assert sandbox.run(show).output == "2\n"
    with sandboxes.open() as sandbox:
        first, *_, last = sandbox.run(show).output.splitlines()
    assert (first, last) == ("1", "ModuleNotFoundError: No module named 'scripted'")


def test_packages_are_installed_once_even_for_many_threads(python, publish):
    publish("one", "1")
    index = publish("two", "1")
    with ThreadPoolExecutor(8) as pool:
        (folder,) = set(pool.map(python.install, [["one", "two"]] * 8))
    shutil.rmtree(index)
    assert python.install(["two", "one"]) == folder
    assert (folder / "one.py").exists()


def test_what_is_installed_keeps_its_version(python, publish):
    publish("shared", "1")
    publish("shared", "2")
    publish("user", "1", requires=["shared"])
    python = python.with_packages(python.install(["shared==1"]))
    assert list(python.install(["shared"]).iterdir()) == []
    assert python.with_packages(python.install(["user"])).installed["shared"] == "1"


@pytest.mark.parametrize("requirement", ["unknown", "known>=2"])
def test_a_package_that_cannot_be_had_is_an_error_that_is_not_cached(python, publish, requirement):
    publish("known", "1")
    with pytest.raises(RequirementError, match=f"{requirement} could not be installed"):
        python.install([requirement])
    publish("known", "2")
    publish("unknown", "1")
    assert any(python.install([requirement]).glob("*known.py"))


def test_packages_for_another_python_than_coevos_are_compiled_by_that_one(python, publish):
    publish("one", "1")
    other = replace(python, version="3.9", glibc=36, is_the_hosts=False)
    assert len(list(other.install(["one"]).glob("__pycache__/one.*.pyc"))) == 1


@pytest.mark.usefixtures("needs_bubblewrap")
def test_packages_are_fetched_with_the_systems_certificates(publish, tmp_path):
    (authority := trustme.CA()).cert_pem.write_to_path(bundle := tmp_path / "ca.pem")
    authority.issue_cert("localhost").configure_cert(context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER))
    handler = partial(SimpleHTTPRequestHandler, directory=publish("one", "1"))
    system = ["bwrap", "--dev-bind", "/", "/", "--tmpfs", "/etc/ssl/certs"]
    system += ["--ro-bind", bundle, "/etc/ssl/certs/ca-certificates.crt"]
    code = "from coevo.sandbox.packages import Python; Python.of_this_process().install(['one'])"
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        env = {name: os.environ[name] for name in ("PATH", "XDG_CACHE_HOME", "UV_NO_CONFIG")}
        env |= {"UV_DEFAULT_INDEX": f"https://localhost:{server.server_port}", "UV_HTTP_RETRIES": "0"}
        statuses = [
            subprocess.run([*system, sys.executable, "-c", code], env=env | more, check=False).returncode
            for more in ({"UV_SYSTEM_CERTS": "0"}, {})
        ]
        server.shutdown()
    assert statuses == [1, 0]
