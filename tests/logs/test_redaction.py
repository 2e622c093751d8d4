import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coevo.logs.redaction import MASK, Excerpt, Redactor, redact
from tests.planted_secrets import KEY_LINES, PLANTED, PRIVATE_KEY, SECRETS, drawn, leaked

ORDINARY = [
    "curl http://localhost:8080/api/v1/reports?page=2&format=csv",
    "http://localhost:3000/@scope/package and git@git.example:team/repo.git",
    "postgres://app:${DB_PASSWORD}@db:5432/shop",
    "https://example.org/home/index.html /app/home/views.py /root/output/report.json",
    "mkdir -p /tmp/out && docker run -p 8080:80 -u 1000:1000 image && mysql -P 3306 -h db",
    "password = args.password",
    "connect(user=user, password=password, token=access_token)",
    'api_key = os.environ["API_KEY"]',
    "def login(password: str, token: str | None = None):",
    "token = next_token",
    "token := lexer.Next()",
    "export API_KEY=$MY_KEY TOKEN=${TOKEN} PASSWORD=<yours>",
    "max_tokens: 4096, token_count=123456789, PWD=/app/data, SSH_KEY=/etc/keys/deploy.pem",
    "Error: password: must have 8 characters",
    "--- PASS: TestGetGitDirInPath_RegularRepo RunForAllStrategiesWithRepoEnv",
    "commit 3f786850e387550fdab836ed7e6dc881de23001b 7d293759-d67d-4f0d-bcc5-1fec44a31f4e",
    "task-queue-worker-with-a-long-name risk-assessment-of-2026-for-the-board",
    "/usr/lib/python3/dist-packages/PIL/ImageDraw2/TiffImagePlugin/Resources",
    'if line.startswith("-----BEGIN PRIVATE KEY-----"): return key',
    "Use Bearer authentication. The token expired, and the password is wrong.",
]


@pytest.mark.parametrize("times_escaped", [0, 1, 2])
@pytest.mark.parametrize("text", SECRETS)
def test_a_secret_is_hidden_also_inside_json(text, times_escaped):
    text = "before\n" + text.format(SECRETS[text]) + "\nafter"
    for _ in range(times_escaped):
        text = json.dumps(text)
    redacted = redact(text)
    assert leaked(text)
    assert not leaked(redacted)
    assert all(part in redacted for part in ("before", MASK, "after"))


@pytest.mark.parametrize(
    "text",
    [
        PRIVATE_KEY,
        json.dumps({"key": PRIVATE_KEY}),
        "\n".join(f"{n:6}→{line}" for n, line in enumerate(PRIVATE_KEY.splitlines())),
        PRIVATE_KEY.replace("\n", "\r\n"),
        PRIVATE_KEY[: PRIVATE_KEY.index("-----END")],
        "\n".join(PRIVATE_KEY.splitlines()[3:]),
        "\n".join(KEY_LINES[2:6]),
    ],
    ids=["whole", "in JSON", "numbered", "CRLF", "head", "tail", "middle"],
)
def test_no_line_of_a_private_key_stays(text):
    redacted = redact(f"Here: {text}\nDone.")
    assert not leaked(redacted)
    assert redacted.startswith("Here: ")
    assert redacted.endswith("Done.")


@pytest.mark.parametrize("text", ORDINARY)
def test_code_ports_and_paths_stay_as_they_are(text):
    assert redact(text) == text


def test_what_stands_around_a_secret_stays():
    text = "postgres://app:postgres@db:5432/postgres /v1?token=0a1b2c3d4e5f&page=2"
    assert redact(text) == f"postgres://app:{MASK}@db:5432/postgres /v1?token={MASK}&page=2"


@pytest.mark.parametrize(
    ("text", "redacted"),
    [
        ("cd /home/ops/work.", "cd ~/work."),
        ("in /Users/josé.", "in ~."),
        (r"C:\Users\Ops Two\work", r"~\work"),
        (r'"C:\\Users\\ops\\work\n/home/ops"', r'"~\\work\n~"'),
        ("file:///home/ops/a -I/home/ops/b /mnt/c/Users/ops/c", "file://~/a -I~/b ~/c"),
        (".claude/projects/-Users-ops-work/log", ".claude/projects/~-work/log"),
        ("/srv/people/ops/work /srv/people/opsx", "~/work /srv/people/opsx"),
    ],
)
def test_a_home_folder_becomes_a_tilde(text, redacted, monkeypatch):
    monkeypatch.setenv("HOME", "/srv/people/ops")
    assert redact(text) == redacted


def test_a_key_that_grep_has_coloured_is_still_known():
    assert redact(f"\x1b[01;31mAKIA\x1b[m\x1b[K{SECRETS['AKIA{}']}") == MASK


def test_the_value_of_a_secret_variable_is_hidden_wherever_it_stands(monkeypatch):
    monkeypatch.setenv("BILLING_API_KEY", "plain0value")
    assert redact("try plain0value") == f"try {MASK}"


def test_a_secret_that_one_text_names_is_hidden_in_the_others():
    texts = ["DB_PASSWORD=ab12cd34ef", "I shall try ab12cd34ef."]
    assert Redactor(texts).whole(texts[1]) == f"I shall try {MASK}."


def test_nearly_all_random_keys_are_known_with_no_name_or_prefix():
    assert sum(redact(drawn(32)) == MASK for _ in range(500)) > 475


@settings(max_examples=30)
@given(st.integers(0, 2 * len(PLANTED)), st.sampled_from([0, 40_000]))
def test_shortening_leaves_no_half_of_a_secret(longest, padding):
    excerpt = Excerpt.of(f"{PLANTED}\n{'. ' * padding}\n{PLANTED}", longest)
    assert not leaked(Redactor([excerpt.ends]).shortened(excerpt, longest))


@given(
    st.lists(st.sampled_from([*ORDINARY, *PLANTED.split()]) | st.text(max_size=9), max_size=6).map(" ".join)
)
def test_any_text_gives_text_that_can_be_stored(text):
    assert redact(text + "\ud83d").encode().endswith((b"?", MASK.encode()))
