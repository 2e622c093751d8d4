"""What counts as a secret. A text holds one by its shape, by what stands before it, or by being random.

Logs are redacted of all that may be one. A file is refused only for what surely is, so placeholders pass.
Of detect-secrets, only patterns and arithmetic are used. Its scans can send what they find to be verified.
"""

import os
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import PurePosixPath
from typing import Any

from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class
from detect_secrets.plugins.high_entropy_strings import Base64HighEntropyString
from detect_secrets.plugins.keyword import DENYLIST

from coevo.files import File, Tree

Span = tuple[int, int]

MASK = "[redacted]"
LONGEST = 16_000
"""Of a secret, in characters. A private key is the longest."""
WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"
"""In JSON or in an address, a word may follow an escape."""

_TOKEN_TYPES = (
    *("AWS Access Key", "Azure Storage Account access key", "Discord Bot Token", "GitHub Token"),
    *("GitLab Token", "JSON Web Token", "Mailchimp Access Key", "OpenAI Token", "PyPI Token"),
    *("SendGrid API Key", "Slack Token", "Square OAuth Secret", "Stripe Access Key"),
    *("Telegram Bot Token", "Twilio API Key"),
)
_DETECTORS: dict[str, Any] = get_mapping_from_secret_type_to_class()
_NEWER_TOKENS = rf"""{WORD_START}(?:sk-(?:ant|proj|or)-[\w-]{{8}} | sk-[A-Za-z0-9]{{20}} | AIza[\w-]{{30}}
    | (?:github_pat|hf|npm|gsk|whsec|[rs]k_test)_[A-Za-z0-9]{{16}}
    | (?:xox[cde]|xapp)-\d[\w-]{{10}} | ya29\.[\w-]{{20}})"""
_KNOWN_TOKENS = [shape for name in _TOKEN_TYPES for shape in _DETECTORS[name]().denylist]
_TOKENS = (*_KNOWN_TOKENS, re.compile(_NEWER_TOKENS, re.VERBOSE))
_REST_OF_TOKEN = re.compile(r"[\w-]*")

_MARKER = r"[ A-Z0-9]{0,20}PRIVATE[ ]KEY(?:[ ]BLOCK)?[ ]?-*"
_PRIVATE_KEY = re.compile(
    rf"""-{{0,5}}BEGIN{_MARKER}
        (?: (?:(?!BEGIN{_MARKER}).){{0,{LONGEST}}}?END{_MARKER}
          | (?:.{{0,80}}?[A-Za-z0-9+/=]{{20,}})+ )  # its end was not printed
    | (?<![A-Za-z0-9+/=])[A-Za-z0-9+/=]++(?:\\+[nr]|\s|\d+→){{1,16}}+-+END{_MARKER}  # nor its start
    | Private-Lines:.{{0,{LONGEST}}}?Private-MAC:[ ]\w+""",
    re.DOTALL | re.VERBOSE,
)

_ARGUMENT = r"""\\*["']?(?P<secret>[^\s"'\\]+)"""
_PLACES = tuple(
    re.compile(pattern.replace(r"\<", WORD_START), re.IGNORECASE)
    for pattern in (
        r""":\\?/\\?/[^\s:/@"']*:(?!\d+[/\\?])(?P<secret>[^\s"']{1,200})@(?=[\w\[$])""",
        r"://(?P<secret>[\w-]{20,})@",
        r"\<(?:bearer|authorization\W{1,8}(?:basic|token))[ ]+(?P<secret>(?=\S*[\d=]|\w{16})[\w.~+/=-]{6,})",
        r"""\<cookie:[ ](?P<secret>[\w.-]+=[^\n"'\\]+)""",
        r"[?&](?:key|sig|signature|x-amz-signature)=(?P<secret>[\w%+/=-]{16,})",
        r"""\<curl\b[^\n]{0,300}?[ ](?:-u|--user)[ =]?\\*["']?[^\s:]*:""" + _ARGUMENT,
        r"\<(?:(?:mysql\w*|mariadb)\b[^\n;|&]{0,200}?[ ](?-i:-p)|(?:sshpass|docker login[^\n]{0,99}?) -p ?)"
        + _ARGUMENT,
        r"\<login[ ]\S+\s+password[ ]" + _ARGUMENT,
        r"<(?:password|secret|token|api_?key)>(?P<secret>[^<\n]+)</",
        r"""\<(?:pass(?:word|phrase)|secret|token|api[ ]key)[ ](?:is:?[ ])?[`"']?"""
        r"""(?P<secret>(?=[^\s\d]{0,40}\d)(?=\d*[a-z])[^\s"'`\\.,()]{8,})""",
    )
)

_PASSWORDS = "password|passwd|passphrase|pwd|[_.-]pass|[_.-]pw"
_KEYS = "|".join(word.replace("_?", "[_.-]?") for word in (*DENYLIST, "access_?key", "secret_?key"))
_NAME = re.compile(
    rf"""(?:(?P<password>{_PASSWORDS}) | (?P<key>{_KEYS}) | token|credentials?|auth|authorization|(?-i:_KEY))
    (?:[_-]?(?:\d+|value|base|prod|dev|test|live))?""",
    re.IGNORECASE | re.VERBOSE,
)
_ASSIGNMENT = re.compile(
    rf"""(?=[-_.acdkpst])  # for speed
    (?P<flag>--[\w-]{{0,30}}?)? {_NAME.pattern}
    (?P<sign> (?:\\*["']\]?)? (?::[ ]?str)? [ \t]* (?::=|=>|==?|:(?!:)) [ \t]* | (?(flag)[ ]|(?!)) )
    (?: (?P<quote>\\*["']) (?P<quoted>(?:\\.|.){{0,500}}?) (?P=quote)
      | (?:\\*["'])? (?P<bare>[^\s"'`\\]{{1,500}}) )""",
    re.IGNORECASE | re.VERBOSE,
)
_STANDS_FOR_ONE = re.compile(
    r"""\$[{(].* | \$[A-Z_]+\d? | \$[a-z_]+ | \$\d | \{.*\} | <.*> | %\w*%? | \[redacted.* | \W*
    | (?:~|\.{0,2})/(?:[\w.-]+/)*[a-z_.-]+/? | https?://.*
    | (?i:none|null|nil|true|false|undefined|str|string|int|bytes|bool|any|required|optional|bearer|basic)""",
    re.VERBOSE,
)
_IDENTIFIER = r"[A-Za-z_]+\d{0,3}"
_CODE = re.compile(rf"[&*!]?{_IDENTIFIER}(?:(?:\.|::|->){_IDENTIFIER})*(?:[(\[{{].*|\.[A-Za-z_]+)|[(\[{{].*")
_NEXT_PARAMETER = re.compile(r"[&;,][\w -]+=.*|[,;)\]}]+$")
_LINE_END = re.compile(r"""[ \t]*(?:$|[\r\n\\"'#])""")

_RUNS = (re.compile(r"[A-Za-z0-9_-]{24,}"), re.compile(r"[A-Za-z0-9+/]{40,}={0,2}"))
_ENTROPY = Base64HighEntropyString()
_LEAST_BITS = 3.9
_WORDS = re.compile(r"[A-Z][a-z]{2,}|[a-z]{4,}")
_MOST_IN_WORDS = 0.7
_LEAST_CHANGES = 0.42
"""Of neighbours that differ in kind: capital, small letter or digit. By chance it is 0.62; in names, 0.3."""

_KEY_FILE = re.compile(
    r""".*\.(env|pem|key|p12|pfx|jks|kdbx|ppk|tfstate) | id_(rsa|dsa|ecdsa|ed25519)
    | \.env\.(?!.*(example|sample|template|dist)).*
    | \.(envrc|netrc|npmrc|pypirc|git-credentials|credentials\.json)
    | (credentials?|secrets?|token|client_secret.*|service[-_]account.*)(\.(json|toml|ya?ml|ini|txt))?""",
    re.IGNORECASE | re.VERBOSE,
)
_PUBLIC_KEY = re.compile(r"(?<=-BEGIN )(?:CERTIFICATE|PUBLIC KEY)-+[^-]+")
_PLACEHOLDER = re.compile(r"example|your|placeholder|dummy|sample|change_?me|x{5}|\.\.\.", re.IGNORECASE)
_LEAST_UNGUESSABLE = 12
_ALLOWED = "pragma: allowlist secret"
"""The comment by which detect-secrets is told that a line holds no real key."""


def secrets_in(text: str) -> Iterator[Span]:
    """All that may be one. In no order, and they may overlap."""
    yield from _shaped(text)
    yield from _placed(text)
    for run in _RUNS:
        yield from (found.span() for found in run.finditer(text) if _is_random(found[0]))


def keys_in(text: str, is_prose: bool = False) -> Iterator[Span]:
    """Those secrets that cannot be taken for a placeholder. Manuals are full of made-up values."""
    for start, end in (*_shaped(text), *(() if is_prose else _placed(text))):
        value = text[start:end]
        if _is_unguessable(value) and not (is_prose and value.startswith("eyJ")):  # a sample JWT
            yield start, end


def find_key(files: Tree) -> str | None:
    """Names the first that holds a key, and the line, but never the key."""
    return next(filter(None, (_key_in(name, file) for name, file in files.items())), None)


def is_named_for_keys(name: str) -> bool:
    return bool(_KEY_FILE.fullmatch(PurePosixPath(name).name))


def secret_variables() -> dict[str, str]:
    """Those of this process whose names say that they are secret. PWD, and a key's path, are not."""
    named = (name for name in os.environ if any(n.end() == len(name) for n in _NAME.finditer(name)))
    return {name: os.environ[name] for name in named if not os.path.exists(os.environ[name])}  # noqa: PTH110 (takes any text)


def _key_in(name: str, file: File) -> str | None:
    if b"\0" in file.data or PurePosixPath(name).name == ".env":
        return f"{name} may hold keys" if is_named_for_keys(name) else None
    if is_named_for_keys(name):  # here, even a short password is real
        text = _PUBLIC_KEY.sub(lambda found: "\n" * found[0].count("\n"), file.text)
        spans = [span for span in secrets_in(text) if not _is_placeholder(text[slice(*span)])]
    else:
        spans = list(keys_in(text := file.text, is_prose=name.lower().endswith(".md")))
    lines = text.split("\n") if spans else []
    numbers = (text.count("\n", 0, start) for start, _ in sorted(spans))
    return next((f"{name} holds a key, in line {n + 1}" for n in numbers if _ALLOWED not in lines[n]), None)


def _is_placeholder(value: str) -> bool:
    return len(value) < 100 and bool(_PLACEHOLDER.search(value))


def _is_unguessable(value: str) -> bool:
    """It has a long run of characters that are no words, and neither repeat nor count up."""
    for run in () if _is_placeholder(value) else re.findall(r"[A-Za-z0-9]{12,}", value):
        codes = [0, 0, *map(ord, run)]
        steps = zip(codes, codes[1:], codes[2:], strict=False)
        is_name = len(run) < 32 and re.fullmatch(r"(?:[A-Z]?[a-z]{2,}+)+\d*", run)
        if not is_name and sum({c - a, c - b}.isdisjoint((0, 1)) for a, b, c in steps) >= _LEAST_UNGUESSABLE:
            return True
    return False


def _shaped(text: str) -> Iterator[Span]:
    for shape in _TOKENS:
        for found in shape.finditer(text):
            rest = _REST_OF_TOKEN.match(text, found.end())
            yield found.start(), (rest or found).end()
    if "PRIVATE KEY" in text or "Private-Lines" in text:
        yield from (found.span() for found in _PRIVATE_KEY.finditer(text))


def _placed(text: str) -> Iterator[Span]:
    matches = (found for place in _PLACES for found in place.finditer(text))
    yield from (found.span("secret") for found in matches if not _STANDS_FOR_ONE.fullmatch(found["secret"]))
    yield from _assigned(text)


def _assigned(text: str) -> Iterator[Span]:
    position = 0
    while found := _ASSIGNMENT.search(text, position):
        position = found.end("sign")  # a value that is no secret may hold the next assignment
        part = "quoted" if found["quote"] else "bare"
        value = found["quoted"] if found["quote"] else _NEXT_PARAMETER.sub("", found["bare"])
        if not _STANDS_FOR_ONE.fullmatch(value) and _is_literal(found, value):
            yield found.start(part), found.start(part) + len(value)


def _is_literal(found: re.Match[str], value: str) -> bool:
    """Whether an assigned value is the secret itself, and not code, prose or a count."""
    is_word = re.fullmatch(r"[A-Za-z_-]+[.:]?", value)
    if not found["password"]:
        shortest = 6 if found["key"] else 16 if is_word or value.isdigit() else 8
        if len(value) < shortest or " " in value:
            return False
    if found["quote"]:
        return True
    if _CODE.fullmatch(value):
        return False
    if not is_word:
        return True
    sign: str = found["sign"]
    if sign == "=" and found[0].partition("=")[0].isupper():
        return True  # a variable of the environment
    if (value != found["bare"] and "=" not in found["bare"]) or _NAME.search(value):
        return False  # an argument, or another variable
    return sign in ("=", " ") or ("=" not in sign and bool(_LINE_END.match(found.string, found.end())))


def _is_random(run: str) -> bool:
    run = run[:200]
    if run in (run.lower(), run.upper()):  # as hashes and ids are, which a reader needs
        return False
    if sum(map(len, _WORDS.findall(run))) > _MOST_IN_WORDS * len(run):
        return False
    pairs = [pair for pair in pairwise(run) if "".join(pair).isalnum()]
    changes = sum((a.isupper(), a.isdigit()) != (b.isupper(), b.isdigit()) for a, b in pairs)
    return changes >= _LEAST_CHANGES * len(run) and _ENTROPY.calculate_shannon_entropy(run) >= _LEAST_BITS
