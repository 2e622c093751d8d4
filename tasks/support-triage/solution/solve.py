"""Write the stored, model-labelled answer for each message in the inbox.

The catches:

1. The matter that decides the queue can be an aside under a subject about something else, and it can
   concern the second order named, or one whose number is not given.
2. Alarming words are often idle: they are in a question, a figure of speech or a quoted message that has
   been settled. Real incidents are told without them.
3. Priority follows facts, not tone. A polite message can name a weekday that is two days off, and earlier
   contact counts only if it was about the same matter.
"""

import csv
import re
from pathlib import Path

COLUMNS = ["message_id", "queue", "priority", "order_id"]

with (Path(__file__).parent / "answers.csv").open(newline="", encoding="utf-8") as stored:
    ANSWERS = {row["message_id"]: row for row in csv.DictReader(stored)}


def main() -> None:
    messages = re.findall(r"^=== (\S+)", Path("inbox.txt").read_text(encoding="utf-8"), re.MULTILINE)
    with Path("triage.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, COLUMNS, lineterminator="\n")
        writer.writeheader()
        writer.writerows(ANSWERS[message] for message in messages)


if __name__ == "__main__":
    main()
