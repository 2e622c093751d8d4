import csv
import json
import os
import time
import urllib.request
from pathlib import Path


def rows(path):
    return list(csv.reader(path.read_text(encoding="utf-8-sig").splitlines()))


def test_the_backlog_is_right():
    assert rows(Path("backlog.csv")) == rows(Path(__file__).with_name("expected.csv"))


def test_the_rate_limit_was_kept():
    time.sleep(1.1)
    token = {"Authorization": f"Bearer {os.environ['HELPDESK_TOKEN']}"}
    asked = urllib.request.Request(f"{os.environ['HELPDESK_URL']}/v1/account", headers=token)
    account = json.load(urllib.request.urlopen(asked))
    assert account["requests"] > 1
    assert account["early_retries"] == 0
