"""What a run reports while it works."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Progress:
    """Sent when a step starts, and after each reply from a model."""

    run_dir: Path
    steps: tuple[str, ...]
    """The steps under way."""
    revisions: int = 0
    oracle_calls: int = 0
    tests: tuple[int, int] | None = None
    """Tests passing, and tests in all, at the latest check."""
    tokens: int = 0
    cost: float | None = 0
    """None while only models with no known price have answered."""
