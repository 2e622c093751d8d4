import pytest

from coevo.roles.fresh_agent import Account, read_account


@pytest.mark.parametrize(
    ("done", "account"),
    [
        ("summary: added\nproblem: none", Account(summary="added")),
        ("problem: no such column\nsummary: gave up", Account("gave up", problem="no such column")),
        ("note: Paths go in order.", Account(note="Paths go in order.")),
        ("I added them up.", Account(summary="I added them up.")),
    ],
)
def test_an_account_is_read_whichever_entry_comes_first(done, account):
    assert read_account(done) == account
