"""The marks that benchmarks put in their files so that copies can be recognised."""

import re

GUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
NOTICE = re.compile(
    r"""
      benchmark\s+data\s+should\s+never\s+appear(\s+in\s+training\s+corpora)?
    | canary[\s_:-]+guid
    | (bench|harbor)[_-]canary
    | canary([\s_-]string)?\W{1,4}[0-9a-f]{8}-[0-9a-f]{4}-
    """,
    re.IGNORECASE | re.VERBOSE,
)


def declared(text: str) -> set[str]:
    """GUIDs on a line that calls itself a canary. A copy may keep the GUID and lose the rest."""
    lines = (line for line in text.lower().splitlines() if "canary" in line)
    return {guid for line in lines for guid in GUID.findall(line)}
