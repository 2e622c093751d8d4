import json
import shlex
from contextlib import ExitStack
from urllib.parse import quote

import pytest
import trustme

from coevo.errors import InputError, UnavailableError
from coevo.sandbox.hosts.policy import by_host, requests_in
from tests.loopback_host import KEY, TOKEN, host
from tests.services import harness_for
from tests.tiny_task import make_task

_CLIENT = """
import json, os, sys, urllib.request as web
address, method, headers = json.loads(os.path.expandvars(sys.argv[1]))
try:
    reply = web.urlopen(web.Request(address, method=method, headers=headers), timeout=20)
except web.HTTPError as refusal:
    reply = refusal
print(reply.status, reply.read().decode().strip(), end="")
"""
only_bubblewrap = pytest.mark.parametrize("settings", ["bubblewrap"], indirect=True)


def ask(sandbox, address, method="GET", before="", **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return sandbox.run(
        before + shlex.join(["python3", "-c", _CLIENT, json.dumps([address, method, headers])])
    ).output


@pytest.fixture
def stack():
    with ExitStack() as opened:
        yield opened


@pytest.fixture
def allowed(stack):
    return stack.enter_context(host())


@pytest.fixture
def open_with(settings, stack, tmp_path):
    def opened(files=(), **changes):
        harness = harness_for(make_task(tmp_path / "task", files), {**settings.model_dump(), **changes})
        return stack.enter_context(harness.sandboxes.open())

    return opened


def test_with_one_host_allowed_a_second_is_unreachable_by_name_address_and_redirect(
    open_with, allowed, stack, tmp_path
):
    second = stack.enter_context(host("127.0.0.2"))
    beside = stack.enter_context(host())
    sandbox = open_with(allow_hosts=[own := f"localhost:{allowed.server_port}"])
    assert ask(sandbox, f"http://{own}/a") == "200 answer 1"
    by_name, by_address = f"localhost:{beside.server_port}", f"127.0.0.2:{second.server_port}"
    for other in (by_name, by_address):
        for address in (
            f"http://{other}/",
            f"https://{other}/",
            f"http://{own}/to/{quote(f'http://{other}/')}",
        ):
            assert ask(sandbox, address).startswith(f"403 Refused by coevo: {other} is not an allowed host")
        assert "urlopen error [Errno" in ask(sandbox, f"http://{other}/", before="no_proxy='*' ")
    assert "the Host header names another" in ask(sandbox, f"http://{own}/", Host=by_address)
    tunnel = "exec 3<>/dev/tcp/127.0.0.1/${http_proxy##*:}; "
    tunnel += f"printf 'CONNECT {by_address} HTTP/1.1\\r\\n\\r\\n' >&3"
    sandbox.run(f"{tunnel}; read <&3; printf 'raw bytes\\n\\n' >&3; timeout 1 cat <&3")
    assert second.asked == beside.asked == []
    counts = by_host(requests_in(tmp_path / "scratch/hosts.jsonl"))
    assert (counts[by_name], counts[own]) == ("3 refused", "3 passed on, 1 refused")


@only_bubblewrap
def test_a_request_that_could_change_something_is_passed_on_only_if_that_is_allowed(open_with, allowed):
    address = f"http://{(own := f'127.0.0.1:{allowed.server_port}')}/row"
    reader = open_with(allow_hosts=[own])
    refused = [ask(reader, address, method) for method in ("POST", "DELETE")]
    refused += [ask(reader, address, X_HTTP_Method_Override="DELETE"), ask(reader, f"{address}?_method=put")]
    assert all("could change something" in answer for answer in refused)
    assert allowed.asked == []
    writer = open_with(allow_writes=[own])
    answers = [ask(writer, address, method) for method in ("GET", "POST", "GET")]
    assert answers == ["200 answer 1", "200 answer 2", "200 answer 3"]


@only_bubblewrap
def test_reads_over_tls_are_recorded_once_and_replayed_with_no_host(open_with, stack, tmp_path, monkeypatch):
    (authority := trustme.CA()).cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    monkeypatch.setenv("API_TOKEN", TOKEN)
    server = stack.enter_context(host(certificate=authority.issue_cert("localhost")))
    site, token = f"https://localhost:{server.server_port}", {"Authorization": "Bearer $API_TOKEN"}
    options = {"secrets": ["API_TOKEN"], "responses": tmp_path / "responses"}
    first = open_with(allow_hosts=["localhost"], **options)
    assert [ask(first, f"{site}/busy") for _ in range(3)] == ["429 answer 1", "200 answer 2", "200 answer 2"]
    assert ask(first, f"{site}/private/?key=$API_TOKEN", **token) == "200 answer 3"
    assert ask(first, f"{site}/private/?key=$API_TOKEN") == "401 no token"
    assert [ask(first, f"{site}/{path}") for path in ("echo", "login")] == ["200 [hidden]", f"200 {KEY}"]
    files = [*(tmp_path / "responses").rglob("*.json"), tmp_path / "scratch/hosts.jsonl"]
    assert len(files) == 3
    assert not [
        secret for file in files for secret in (TOKEN, KEY, "cookie-value") if secret in file.read_text()
    ]

    monkeypatch.setenv("API_TOKEN", "any-other-value")
    later, asked = open_with(**options), len(server.asked)
    assert ask(later, f"{site}/private/?key=$API_TOKEN", **token) == "200 answer 3"
    assert "has no recorded response" in ask(later, f"{site}/new")
    assert len(server.asked) == asked


@only_bubblewrap
def test_a_host_with_a_certificate_that_this_machine_does_not_trust_gets_nothing(open_with, stack):
    server = stack.enter_context(host(certificate=trustme.CA().issue_cert("localhost")))
    assert ask(open_with(allow_hosts=["localhost"]), f"https://localhost:{server.server_port}/").startswith(
        "502"
    )
    assert server.asked == []


@only_bubblewrap
def test_the_hosts_that_a_task_lists_need_the_users_leave(open_with, allowed):
    files = {"task.toml": "[environment]\nnetwork_mode = 'allowlist'\nallowed_hosts = ['127.0.0.0/31']\n"}
    address = f"http://127.0.0.1:{allowed.server_port}/"
    assert "Connection refused" in ask(open_with(files), address)
    sandbox = open_with(files, network="task", record=False)
    assert [ask(sandbox, address), ask(sandbox, address)] == ["200 answer 1", "200 answer 2"]


@only_bubblewrap
def test_the_machines_own_proxy_is_used(open_with, allowed, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{allowed.server_port}")
    monkeypatch.setenv("no_proxy", "")
    assert ask(open_with(allow_hosts=["127.0.0.3"]), "http://127.0.0.3/a").startswith("502")
    assert allowed.asked == ["CONNECT 127.0.0.3:80"]


@only_bubblewrap
def test_a_proxy_that_has_gone_is_no_verdict(open_with):
    sandbox = open_with(allow_hosts=["localhost:1"])
    (sandbox.spec.mounts["/coevo/proxy"] / "socket").unlink()
    with pytest.raises(UnavailableError, match="cannot reach the proxy"):
        sandbox.run("true")


@only_bubblewrap
@pytest.mark.parametrize(
    ("changes", "cause"), [({"network": "all"}, "Leave out one"), ({"sandbox": "none"}, "another")]
)
def test_settings_under_which_the_list_would_mean_nothing_are_refused(open_with, changes, cause):
    with pytest.raises(InputError, match=cause):
        open_with(allow_hosts=["localhost:1"], **changes)
