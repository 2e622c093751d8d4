from coevo.bank.records import Comparison
from coevo.learning.comparison import doubt_of


def test_a_pass_without_loading_the_skill_is_neither_a_gain_nor_a_loss():
    def case(old, never_loaded):
        return Comparison(log="x", kept_back=True, trials=1, old=old, new=1, never_loaded=never_loaded)

    assert "never loaded it in 1 of" in doubt_of([case(0, 1)])
    assert doubt_of([case(0, 0), case(1, 1)]) == ""


def test_only_a_gain_on_a_held_out_log_with_no_loss_anywhere_clears_the_gate():
    def case(old, new, kept_back):
        return Comparison(log="x", kept_back=kept_back, trials=1, old=old, new=new)

    assert doubt_of([case(0, 1, True), case(1, 1, False), case(0, 0, False)]) == ""
    assert "held-out log" in doubt_of([case(0, 1, False), case(1, 1, True)])
    assert "worse" in doubt_of([case(0, 1, True), case(0, 1, True), case(1, 0, False)])
