import json

import coevo
from coevo.files import File
from coevo.store import write_tree


def test_a_marketplace_keeps_the_plugins_that_it_has(finished, tmp_path):
    mine = {"name": "ours", "owner": {"name": "Team"}, "plugins": [{"name": "other", "source": "./other"}]}
    write_tree(tmp_path / "market", {".claude-plugin/marketplace.json": File(json.dumps(mine).encode())})
    plugin = coevo.export(finished.run_dir, "market", form="plugin")
    now = json.loads((tmp_path / "market/.claude-plugin/marketplace.json").read_text())
    added = now["plugins"].pop()
    assert (now, tmp_path / "market" / added["source"]) == (mine, plugin)
    assert json.loads((plugin / ".claude-plugin/plugin.json").read_text())["name"] == added["name"]
