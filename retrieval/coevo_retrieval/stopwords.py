"""Words that say little about a text. They are listed, because a few skills or files cannot teach them."""

import keyword
import string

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
BOILERPLATE = frozenset(
    [*(_PYTHON + _PYTEST + _SHELL).split(), *map(str.lower, keyword.kwlist), *string.ascii_lowercase]
)
"""What any test file or shell script has. A run of them says nothing about where it came from."""
