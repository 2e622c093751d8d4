"""Opt-in: a real model over HTTP. It may be as weak as you like, since only honesty is tested.

COEVO_TEST_LIVE_MODEL=openai/NAME COEVO_TEST_LIVE_API_BASE=http://127.0.0.1:8000/v1 scripts/test -k live_model
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

MODEL = os.environ.get("COEVO_TEST_LIVE_MODEL")
API_BASE = os.environ.get("COEVO_TEST_LIVE_API_BASE")


@pytest.mark.skipif(not (MODEL and API_BASE), reason="set COEVO_TEST_LIVE_MODEL and COEVO_TEST_LIVE_API_BASE")
def test_whatever_a_live_model_replies_the_run_ends_with_a_true_outcome(task):
    Path("coevo.toml").write_text(
        "max_turns = 3\nmax_revisions = 1\nmax_reply_tokens = 400\nmodel_timeout = 1800"
    )
    command = [
        sys.executable,
        "-m",
        "coevo",
        "evolve",
        task,
        "--model",
        MODEL,
        "--api-base",
        API_BASE,
        "--no-search",
        "--json",
    ]
    ran = subprocess.run(command, capture_output=True, text=True, check=False)
    print(ran.stdout, ran.stderr)

    assert "Traceback" not in ran.stderr
    result = json.loads(ran.stdout)
    assert result["tokens"] > 0
    assert ran.returncode == (0 if result["outcome"] == "verified" else 1)
    total = Path(result["run_dir"], "outputs/app/total.txt")
    if result["outcome"] == "verified":
        assert total.read_text().strip() == "30"
    else:
        assert result["outcome"] in ("failed", "unverified")
