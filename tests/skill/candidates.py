from coevo.files import File
from coevo.skill.candidate import Candidate, Card
from tests.tiny_task import BODY

FILES = {"scripts/a.py": File(b""), "scripts/data": File(b"")}


def candidate(script="", **card):
    fields = {"name": "a-skill", "description": "Does a job.", "body": BODY, "command": None} | card
    return Candidate(Card(**fields), {"scripts/a.py": File(script.encode())})
