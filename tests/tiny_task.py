"""A tiny task, and scripted replies for it.

The job is to add up numbers.txt. A line that is struck out with `~` does not count, and a
number in brackets is negative. The right total is 30.
"""

from pathlib import Path

INSTRUCTION = """\
Add up the amounts in numbers.txt, and write the total to total.txt.
A line that starts with ~ is struck out. An amount in brackets is negative.
"""
NUMBERS = "10\n~7\n25\n(5)\n"
HIDDEN_TEST = 'def test_total():\n    assert open("total.txt").read().strip() == "30"\n'

RIGHT = 'sum(int(x.replace("(", "-").strip(")")) for x in lines if x[0] != "~")'
IGNORES_BRACKETS = 'sum(int(x.strip("()")) for x in lines if x[0] != "~")'  # 40
IGNORES_BOTH = 'sum(int(x.strip("~()")) for x in lines)'  # 47
CRASHES = "sum(int(x) for x in lines)"

BODY = """\
# Add up amounts

## Steps
Run the script.

## Check the result
Add the amounts by hand.

## When not to use
Amounts in several currencies.
"""


def make_task(folder, files=(), hidden=True):
    contents = {"instruction.md": INSTRUCTION, "environment/numbers.txt": NUMBERS}
    if hidden:
        contents["tests/test_total.py"] = HIDDEN_TEST
    for name, content in (contents | dict(files)).items():
        if content is not None:
            (path := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path(folder)


def block(label, text):
    return f"````{label}\n{text.rstrip()}\n````\n"


def bash(command):
    return block("bash", command)


def search(query):
    return block("search", query)


def done(**fields):
    return block("done", "\n".join(f"{name}: {value}" for name, value in fields.items()))


def hand_in(command="scripts/add.py numbers.txt total.txt"):
    return done(
        name="add-amounts", description="Adds up a list of amounts: use it for totals.", command=command
    )


def script(total=RIGHT, then=""):
    return (
        "import sys\nlines = open(sys.argv[1]).read().split()\n"
        f'with open(sys.argv[2], "w") as out:\n    print({total}, file=out)\n{then}'
    )


def skill(total=RIGHT, then="", body=BODY, blocks=""):
    """The generator's reply. `then` is more code for the script, and `blocks` more of the reply."""
    return block("SKILL.md", body) + block("scripts/add.py", script(total, then)) + blocks + hand_in()


def pytest_file(**assertions):
    """Each keyword is a test, in which `total` is the output and `lines` the input."""
    return "".join(
        f"def test_{name}(original):\n"
        '    """Basis: instruction: Add up the amounts in numbers.txt"""\n'
        '    lines = original("numbers.txt").read_text().split()\n'
        '    total = int(open("total.txt").read())\n'
        f"    assert {assertion}\n\n"
        for name, assertion in assertions.items()
    )


def suite(**assertions):
    return block("test_sum.py", pytest_file(**assertions)) + done(summary="checks the total")


def in_books(reply):
    """For the job as a sentence, with `--inputs books`."""
    return reply.replace('"numbers.txt"', '"books/numbers.txt"').replace(".py numbers", ".py books/numbers")


def deeper(**assertions):
    return block("test_deeper.py", pytest_file(**assertions)) + done(found="yes")


STRONG_SUITE = suite(total=f"total == {RIGHT}, 'the total is wrong'")
WEAK_SUITE = suite(struck_out=f"total in ({RIGHT}, {IGNORES_BRACKETS}), 'a struck-out line was counted'")
DIAGNOSIS = done(cause="a rule of the task is ignored", fix="apply each rule")
NOTHING_TO_FIND = done(notes="The task needs no outside knowledge.")
GAP = done(kind="knowledge_gap", cause="brackets are misread", gap="What do brackets mean in a ledger?")
FOUND_NONE = done(found="no")
USES_THE_SKILL = bash("python3 /coevo/skills/*/scripts/add.py numbers.txt total.txt") + done(
    summary="ran the script"
)
