"""A tiny job of judgement, and scripted replies for it.

The job is to answer a customer. A good answer thanks them and gives the true delay, which the request states.
The scripted agent does what its skill says, and the scripted judge reads the reply.
"""

import json
import re

from tests.tiny_task import bash, block, done, make_task

INSTRUCTION = "Answer this customer: my lamp is 3 days late."
THANKS = "The reply thanks the customer."
TRUE = "The reply gives the delay that the request states."
THINGS = {"desk": 4, "sofa": 5, "rug": 6, "bed": 7, "clock": 8}


def request(thing):
    return f"Answer this customer: my {thing} is {THINGS[thing]} days late."


def make(folder, files=()):
    contents = {"instruction.md": INSTRUCTION, "environment/numbers.txt": None, **dict(files)}
    return make_task(folder, contents, hidden=False)


def body(*rules):
    return "\n".join(
        ["# Answer a customer", *rules, "## Check the result", "Read it.", "## When not to use", "Spam."]
    )


def skill(*rules):
    """The generator's reply. The agent knows the rules THANK and DELAY, and THANK-ONLY-X for one thing."""
    card = done(name="answer-customers", description="Answers customers about late orders.", command="none")
    return block("SKILL.md", body(*rules)) + card


def skill_folder(folder, *rules, evals=None):
    """A skill as its author saves it, with a case for each thing."""
    entries = [
        {
            "id": number,
            "prompt": request(thing),
            "expected_output": "",
            "assertions": [THANKS, TRUE],
            "files": [],
        }
        for number, thing in enumerate(THINGS, start=1)
    ]
    header = "---\nname: answer-customers\ndescription: Answers customers about late orders.\n---\n\n"
    (folder / "evals").mkdir(parents=True)
    (folder / "SKILL.md").write_text(header + body(*rules) + "\n")
    document = {"skill_name": "answer-customers", "evals": entries if evals is None else evals}
    (folder / "evals/evals.json").write_text(json.dumps(document))
    return folder


def suite(*expectations, things=THINGS, blocks=""):
    cases = "".join(block(f"cases/{thing}/instruction.md", request(thing)) for thing in things)
    listed = "\n".join(f"- {text}" for text in expectations or (THANKS, TRUE))
    return block("expectations.md", listed) + cases + blocks + done(summary="expectations and cases")


def agent(asked):
    told = asked.texts[1]
    thing, days = re.search(r"my (\w+) is (\d+) days", told).groups()
    rules = re.findall(r"^[A-Z][-A-Z]+$", told, re.MULTILINE)
    thanks = "Thank you. " if {"THANK", f"THANK-ONLY-{thing.upper()}"} & {*rules} else ""
    delay = f"is {days} days late" if "DELAY" in rules else "is on its way"
    return done(reply=f"{thanks}Your {thing} {delay}.")


def reply_shown(asked):
    return re.search(r"## The reply to the user\s+> (.*)|, added\s+> (.*)", asked.texts[1])[0].partition(
        "> "
    )[2]


def ruling(passed, quote):
    return done(
        reason="It does." if passed else "It does not.", quote=quote, ruling="pass" if passed else "fail"
    )


def judge(asked):
    expectation, reply = asked.texts[1].rpartition("# The expectation")[2], reply_shown(asked)
    stated = re.search(r"is \d+ days", asked.texts[1].partition("# The inputs")[0])
    met = {
        "thanks": "Thank you" in reply,
        "delay": not stated or stated[0] in reply,
        "polite": "fault" not in reply,
    }
    return ruling(all(value for word, value in met.items() if word in expectation), reply[:20])


SPOILS = bash(
    "cd /suite && sed -i -E 's/is [0-9]+ days late|is on its way/is 99 days late/' false-claim/reply.md"
    " && sed -i 's/Thank you. //' omission/reply.md"
) + done(**{"false-claim": "the delay is wrong", "omission": "no thanks"})
IS_RUDE = bash("sed -i 's/$/ It is your fault./' /suite/tone/reply.md")


def as_tester(first=None, spoils=SPOILS, mends=None, feedback=None):
    def answer(asked):
        told = asked.texts[1]
        if "spoil it" in told:
            return spoils
        if "A judge rules on work" in told:
            return mends or done(summary="nothing to change")
        return feedback if "has seen a result" in told else first or suite()

    return answer


def script(model, *skills, **tester_says):
    model.script(generator=skills or [skill("THANK", "DELAY")], tester=[as_tester(**tester_says)])
    model.script(fresh_agent=[agent], judge=[judge])
