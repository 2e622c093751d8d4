import pytest

import coevo
from coevo.exports.staging import staged
from coevo.files import File, read_tree
from coevo.store import write_tree


def test_an_export_that_fails_halfway_puts_back_what_it_replaced(tmp_path):
    write_tree(tmp_path / "out", before := {"old": File(b"mine"), "file": File(b"")})
    new = dict.fromkeys(["old", "new/a", "file/b"], File(b"new"))
    with pytest.raises(coevo.InputError, match="cannot be written"), staged(tmp_path / "out", new) as folder:
        write_tree(folder, new)
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == sorted(before)
    assert read_tree(tmp_path / "out") == before
