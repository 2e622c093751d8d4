"""Words that any test file or shell script has. A run of them says nothing about where it came from."""

import keyword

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
_STOCK = frozenset(f"{_PYTHON} {_PYTEST} {_SHELL} {' '.join(keyword.kwlist)}".lower().split())


def is_stock(word: str) -> bool:
    return word in _STOCK or (len(word) == 1 and word.isascii())
