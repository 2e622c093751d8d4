import json

import pytest

from coevo.files import File
from coevo.secret_detection import find_key
from tests.planted_secrets import KEY_LINES, PRIVATE_KEY, drawn

TOKEN = "ghp_" + drawn(36)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("deploy/.env.production", "DB_PASSWORD=swordfish"),
        (".netrc", "machine git.example login ops password quince"),
        ("signing.p12", "0\0\1"),
        ("assets/account.json", json.dumps({"key": PRIVATE_KEY})),
        ("SKILL.md", f"Log in with {TOKEN}."),
        ("scripts/a.py", f'API_KEY = "{drawn(32, "0123456789abcdef")}"'),
        ("notes.txt", "AKIA" + drawn(16, "ABCDEFGHJKLMNPQRSTUVWXYZ234567")),
    ],
    ids=lambda value: value[:8],
)
def test_a_file_with_a_key_is_named_and_the_key_is_not(name, text):
    found = find_key({"fine.md": File(b"Fine."), name: File(text.encode())})
    assert found in (f"{name} holds a key, in line 1", f"{name} may hold keys")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".env.example", "API_KEY=sk-ant-api03-your-key-here\nDB_PASSWORD=secret"),
        (".env.local", "PORT=3000"),
        ("credentials.json", '{"api_key": "YOUR_API_KEY"}'),
        ("ca.pem", "\n".join(["-----BEGIN CERTIFICATE-----", *KEY_LINES, "-----END CERTIFICATE-----"])),
        ("SKILL.md", "AKIA" + "IOSFODNN7EXAMPLE ghp_" + "x" * 36 + " sk-" + "abcdefghijklmnop1234567890"),
        ("SKILL.md", "-----BEGIN PRIVATE" + " KEY-----\n...\n-----END PRIVATE KEY-----"),
        ("scripts/a.py", 'url = "postgres://app:password@db"; token = "getAccessTokenFromVault"'),
        ("tests/test_a.py", f'token = "{TOKEN}"  # pragma: allowlist secret'),
    ],
    ids=lambda value: value[:8],
)
def test_placeholders_and_public_files_pass(name, text):
    assert find_key({name: File(text.encode())}) is None
