"""Text as words, so that case, spacing, punctuation and escaping make no difference."""

import html
import keyword
import re
import string
import unicodedata
from collections.abc import Container

from Stemmer import Stemmer

# These scripts put no spaces between words, so each character stands for one.
_UNSPACED = r"\u3040-\u30ff\u3400-\u9fff"
WORD = re.compile(rf"[{_UNSPACED}]|\d+(?:\.\d+)+|[^\W_{_UNSPACED}]+")

_INVISIBLE = re.compile(r"[\u00ad\u200b-\u200f\u2060\ufeff]")
_ESCAPED_CHARACTER = re.compile(r"\\u([0-9a-fA-F]{4})")
_ESCAPED_SPACE = re.compile(r"\\[nrt]")
# `html.unescape` raises on a number with thousands of digits, so it is given only plausible entities.
_ENTITY = re.compile(r"&#?\w{1,32};")

# Words that say little about a text are listed, because a few skills or files cannot teach them.
_GRAMMAR = """
    a about above after again all also am an and another any are as at be because been before being below
    between both but by can cannot could d did do does doing don done during e each either else etc even
    ever every few for from further g had has have having he her here hers hi him his how however i if in
    into is it its itself just ll m many may me might more most much must my neither no nor not now of off
    on once only onto or other otherwise our out over own per please re s same shall she should since so
    some such t than thank thanks that the their them then there these they this those through thus to too
    under unless until up upon us ve very via vs was we were what whatever when whenever where whether which
    while who whom whose why will with within without would yet you your
"""
_GENERAL = """
    able according actual add additional allow already always analyse analysis analyze answer app apply
    approach appropriate ask assume automatically available avoid based basic best better bool build
    calculate call case change check class code column common complete compute config consider contain
    content correct corresponding count create csv current data def default define describe description
    detail detect determine dict different directly directory empty end ensure entry environment error
    exactly example execute exist expected extract false field file final find first fix float folder follow
    format found full function general generate get give given go goal good handle help helper high identify
    implement import important include information input insert inside instead instruction int item job json
    keep key know large last let like line list load locate look low main make match max md mean method min
    name necessary need new next none note null number object one open option order original output
    parameter parse part path perform pipeline place possible prepare print process produce provide put py
    python question quick read reference related report require requirement result return reusable right
    root row rule run save script second see self set short show simple single skill small solution solve
    source specific specify start step store str string structure summary support sure sys system take task
    tell test text thing three time tool top total true try turn two txt type update usage use user using
    utility utils valid validate validation value verify want way well work workflow workspace write
"""
_PYTHON = """
    abs all any append args argparse argv bool collections csv cwd datetime decimal def defaultdict dict
    dictreader dictwriter dump dumps encoding enumerate exception exists exit file float format future
    annotations get glob init int isfile isinstance items itertools join json keys len list load loads
    main math max min name newline open optional os parent path pathlib print py python python3 range re
    read reader readlines resolve round self set shutil sig sorted split stderr stdout str strip
    subprocess sum sys tempfile text time tuple typing utf values write writer writerow zip
    matplotlib np numpy pandas pd plt pyplot
"""
_PYTEST = """
    approx autouse capture check conftest expected fail fixture mark module monkeypatch output outputs
    parametrize pytest raises rel result returncode row rows run scope session skip test testcase tests
    tmp unittest
"""
_SHELL = """
    apt bash bin break cache cat cd chmod cp curl dev dir dirname do done echo env eof eq esac eu euo euxo
    ex export fi home install local mkdir ne no null packages pip pip3 pipefail pwd quiet rf rm root script
    sh source sudo system then update usr uv uvx
"""

GRAMMAR = frozenset(_GRAMMAR.split())
"""Left out of a term vector altogether."""
GENERAL = frozenset([*_GENERAL.split(), *string.ascii_lowercase])
"""What any task or skill may say."""
_CODE = (_PYTHON + _PYTEST + _SHELL).split()
BOILERPLATE = frozenset([*_CODE, *map(str.lower, keyword.kwlist), *string.ascii_lowercase])
"""What any test file or shell script has. A run of them says nothing about where it came from."""


def plain(text: str) -> str:
    """Without invisible characters, ligatures and full-width forms."""
    return unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))


def unescaped(text: str) -> str:
    """Undo what HTML and JSON do to a text that they carry, as a notebook does its cells."""
    text = _ESCAPED_CHARACTER.sub(lambda found: chr(int(found[1], 16)), text)
    return _ESCAPED_SPACE.sub(" ", _ENTITY.sub(lambda found: html.unescape(found[0]), text))


def words(text: str) -> list[str]:
    return WORD.findall(plain(text).casefold())


def stems(text: str, without: Container[str] = ()) -> list[str]:
    stemmer = Stemmer("english")  # one for each call, because threads may not share one
    return list(stemmer.stemWords([word for word in words(text) if word not in without]))


def phrase(text: str, between: str = r"[\W_]*") -> str:
    """A pattern for the words of `text`, as whole words."""
    parts = words(text)
    return rf"(?<![^\W_]){between.join(map(re.escape, parts))}(?![^\W_])" if parts else "(?!)"
