import pytest
from hypothesis import given
from hypothesis import strategies as st

from coevo.errors import InputError
from coevo.host_patterns import host_pattern, is_among
from coevo.settings import Settings

LABELS = st.from_regex(r"[a-z][a-z0-9]{0,5}", fullmatch=True)
NAMES = st.lists(LABELS, min_size=1, max_size=3).map(".".join)


@pytest.mark.parametrize(
    ("typed", "pattern"),
    [
        (" API.Example.com. ", "api.example.com"),
        ("https://api.example.com/", "api.example.com"),
        ("http://localhost:8000", "localhost:8000"),
        ("*.example.com", "*.example.com"),
        ("bücher.example", "xn--bcher-kva.example"),
        ("10.0.0.0/8", "10.0.0.0/8"),
        ("0:0::1", "::1"),
        ("[::1]:80", "[::1]:80"),
    ],
)
def test_a_host_is_taken_as_people_type_it(typed, pattern):
    assert host_pattern(typed) == host_pattern(pattern) == pattern


@pytest.mark.parametrize("typed", ["", "*", "a b", "a.com,b.com", "a.com/v1", "a.com:x", "me:hunter2@a.com"])
def test_anything_else_is_refused(typed):
    with pytest.raises(InputError, match="give a host") as raised:
        Settings().updated({"allow_hosts": [typed]})
    assert "hunter2" not in str(raised.value)


@given(NAMES, LABELS)
def test_a_name_stands_for_no_other(name, label):
    assert is_among(name.upper() + ".", 80, [name])
    assert is_among(f"{label}.{name}", 80, [f"*.{name}"])
    assert not any(
        is_among(other, 80, [name]) for other in (f"{label}.{name}", f"{name}.{label}", label + name)
    )
    assert not any(is_among(other, 80, [f"*.{name}"]) for other in (name, label + name))


def test_ports_and_ranges_hold():
    patterns = ["a.com:81", "10.1.0.0/16", "[::1]:82"]
    assert all(is_among(*each, patterns) for each in [("a.com", 81), ("10.1.2.3", 1), ("0::1", 82)])
    assert not any(
        is_among(*each, patterns) for each in [("a.com", 80), ("10.2.0.1", 1), ("::1", 80), ("10.1.a", 1)]
    )
