"""What `evolve --dry-run` shows."""

from collections.abc import Iterator
from textwrap import indent

from rich.filesize import decimal

from coevo.runs.dry_run import Forecast


def describe(forecast: Forecast) -> str:
    rows = (f"{label:<10} {text}" for label, text in _rows(forecast))
    leaves = (f"  to {flow.to}:\n      {flow.what}" for flow in forecast.leaves)
    return "\n".join(
        [
            f"The task {forecast.task}:\n\n{indent(forecast.instruction, '    ')}\n",
            *rows,
            "\nWhat would leave this machine:",
            *leaves,
            *(f"\nWarning: {warning}" for warning in forecast.warnings),
            "\nThis was a dry run: nothing was sent, and nothing was written.",
        ]
    )


def _rows(forecast: Forecast) -> Iterator[tuple[str, str]]:
    for folder, files in forecast.files.items():
        yield (
            "inputs" if folder == "environment" else folder,
            f"files: {files.count:,}, size: {decimal(files.bytes)}",
        )
    yield from (("left out", entry) for entry in forecast.left_out)
    yield "mode", forecast.mode + ("" if forecast.hidden_tests else ", with no hidden tests")
    for model in dict.fromkeys(forecast.models.values()):
        roles = (role.replace("_", " ") for role, its in forecast.models.items() if its == model)
        yield "model", f"{model}, for the {', '.join(roles)}"
    if not forecast.models:
        yield "model", "none: the replies come from a recording"
    yield "caps", ", ".join(f"--{name.replace('_', '-')} {value}" for name, value in forecast.caps.items())
    yield "sandbox", f"{forecast.sandbox}, with {'a' if forecast.network else 'no'} network"
    if forecast.secrets:
        names = ", ".join(forecast.secrets)
        yield "secrets", f"{names}: given to the sandboxes, and masked in what they print"
