from pathlib import Path

from coevo.bank.bank import Bank
from tests.bank.skills import add


def test_the_users_git_settings_change_no_byte(bank, monkeypatch, tmp_path):
    Path("ignored").write_text("*.csv\n")
    Path("config").write_text(
        f"[core]\nautocrlf = true\nexcludesFile = {tmp_path}/ignored\n[commit]\ngpgSign = true\n"
    )
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "elsewhere"))
    add("bank", "one", files={"assets/a.csv": "a\r\nb\n", ".gitignore": "*"})
    assert Bank.open(Path("bank")).now().require("one").files["assets/a.csv"].data == b"a\r\nb\n"
