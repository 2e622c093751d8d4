from coevo.bank.records import Comparison
from coevo.learning.comparison import doubt_of


def test_only_a_gain_on_a_held_out_log_with_no_loss_anywhere_clears_the_gate():
    def case(old, new, kept_back):
        return Comparison(log="x", kept_back=kept_back, trials=1, old=old, new=new)

    assert doubt_of([case(0, 1, True), case(1, 1, False), case(0, 0, False)]) == ""
    assert "held-out log" in doubt_of([case(0, 1, False), case(1, 1, True)])
    assert "worse" in doubt_of([case(0, 1, True), case(0, 1, True), case(1, 0, False)])
