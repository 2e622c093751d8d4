"""The fixtures that every suite may use."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Callable

import pytest


@pytest.fixture(scope="session")
def original(pytestconfig: pytest.Config) -> Callable[[str], Path]:
    """`original(path)` is the input at `path` as it was before the work was done."""
    root = pytestconfig.rootpath.parent  # not "/" where there is no sandbox

    def find(path: str) -> Path:
        kept = root / f"original{os.path.abspath(path)}"  # noqa: PTH100 (links must not be followed)
        return kept if kept.is_file() else Path(path)

    return find
