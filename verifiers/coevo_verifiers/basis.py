"""Each test says what it rests on, in a `Basis:` line of its docstring. What can be checked of that, is."""

import ast
import re
from collections.abc import Collection, Iterable, Iterator

from coevo_verifiers.suite import TestResult

_BASIS = re.compile(r"(instruction|invariant|computation|anchor)\s*:\s*(\S.*)", re.IGNORECASE | re.DOTALL)
_REJECTION = re.compile(r"\brejected (value|output|answer|result|attempt)|\bowner rejected\b", re.IGNORECASE)
_FEWEST_WORDS = 3


def faults(results: Iterable[TestResult], instruction: str, anchors: Collection[str]) -> list[str]:
    """`anchors` are the labels of passages, and the names of files, that a test may cite."""
    found = {result.function: _fault(result.basis, instruction, anchors) for result in results}
    return [f"{name}: {fault}" for name, fault in found.items() if fault]


def mere_denials(source: str) -> Iterator[str]:
    """Tests that assert nothing but that something differs from a constant."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.FunctionDef) and node.name.startswith("test"):
            claims = [inner.test for inner in ast.walk(node) if isinstance(inner, ast.Assert)]
            if claims and all(map(_denies_a_constant, claims)):
                yield node.name


def _fault(basis: str, instruction: str, anchors: Collection[str]) -> str | None:
    if not (stated := _BASIS.match(basis)):
        return "its docstring has no `Basis: KIND: ...` line"
    kind, text = stated[1].lower(), stated[2]
    if kind == "instruction":
        told = f" {_words(instruction)} "
        pieces = [words for piece in re.split(r"\.\.\.|…", text) if (words := _words(piece))]
        if not pieces or any(f" {piece} " not in told for piece in pieces):
            return f"the task does not say {text!r}. Quote it word for word, and add nothing"
    elif _REJECTION.search(text):
        return "that outputs were rejected is no basis"
    elif kind == "anchor" and not any(anchor in text for anchor in anchors):
        return "an anchor must cite a passage by its label, or one of the task's files by its name"
    elif kind != "anchor" and len(text.split()) < _FEWEST_WORDS:
        return f"say what the {kind} is"
    return None


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))


def _denies_a_constant(claim: ast.expr) -> bool:
    match claim:
        case ast.Compare(a, [ast.NotEq()], [b]) | ast.UnaryOp(ast.Not(), ast.Compare(a, [ast.Eq()], [b])):
            return _is_constant(a) or _is_constant(b)
    return False


def _is_constant(node: ast.expr) -> bool:
    if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("approx") and node.args:
        node = node.args[0]
    try:
        return bool(ast.literal_eval(node))  # "not empty" and "not zero" are claims of another kind
    except (ValueError, TypeError):
        return False
