"""The tags around a model's reasoning, which some servers leave in the text of a reply."""

import re

_NAME = r"(?:\w+:)?(?:think|thinking|thoughts?|reasoning|scratchpad)"
OPENING = re.compile(
    rf"<{_NAME}>|\[THINK\]|◁think▷|<\|(?:begin_of_thought|START_THINKING)\|>"
    r"|<\|channel\|>analysis<\|message\|>|<\|channel>thought",
    re.IGNORECASE,
)
CLOSING = re.compile(
    rf"</{_NAME}>|\[/THINK\]|◁/think▷|<\|(?:end_of_thought|END_THINKING)\|>"
    r"|<\|channel\|>final<\|message\|>|<channel\|>",
    re.IGNORECASE,
)


def is_all_reasoning(text: str) -> bool:
    first, *rest = CLOSING.split(text.strip())
    return not any(rest) if rest else bool(OPENING.match(first))
