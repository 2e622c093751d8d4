import pytest

from tests import prose_task as prose


@pytest.fixture
def test(cli, model, needs_bubblewrap):
    """`coevo test`. What it gives also says how often the agent and the judge were paid."""
    prose.script(model)

    def run(*arguments):
        before = len(model.requests)
        ran = cli("test", *([] if "--rollouts" in arguments else ["--rollouts", 1]), *arguments)
        roles = [request.role for request in model.requests[before:]]
        ran.paid = (len(roles) - (judged := sum("judge" in role for role in roles)), judged)
        return ran

    return run
