"""Python source: constants and operators, apart from those that only a reader would miss."""

import ast
import re
import warnings
from collections.abc import Iterator
from itertools import accumulate

from coevo_verifiers.mutants.changes import OPERATORS
from coevo_verifiers.mutants.document import Document, Field, type_of

_UNTOUCHED = (ast.JoinedStr, ast.Raise, ast.Assert, ast.pattern)
_ANNOTATIONS = ("annotation", "returns")


def read(text: str) -> Document:
    source = text.removeprefix("\ufeff")
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(source)
    lines = re.findall(r"[^\r\n]*(?:\r\n?|\n|\Z)", source)
    starts = list(accumulate(map(len, lines), initial=len(text) - len(source)))

    def offset(line: int | None, column: int | None) -> int:
        """`ast` counts a column in bytes."""
        assert line is not None
        assert column is not None
        chars = lines[line - 1]
        return starts[line - 1] + (column if chars.isascii() else len(chars.encode()[:column].decode()))

    fields = []
    for node, scope in _expressions(tree, "the module"):
        where = f"line {node.lineno}, in {scope}"
        match node:
            case ast.Constant(value) if type_ := type_of(value):
                span = offset(node.lineno, node.col_offset), offset(node.end_lineno, node.end_col_offset)
                spell = repr if type_ == "text" else str
                fields.append(Field(where, scope, type_, str(value), *span, spell))
            case ast.BinOp(a, _, b) | ast.Compare(a, _, [b, *_]) | ast.BoolOp(_, [a, b, *_]):
                start, end = offset(a.end_lineno, a.end_col_offset), offset(b.lineno, b.col_offset)
                if (operator := text[start:end].strip("() \t\r\n")) in OPERATORS:
                    start = text.index(operator, start)
                    fields.append(Field(where, scope, "operator", operator, start, start + len(operator)))
    return Document(text, fields)


def _expressions(node: ast.AST, scope: str) -> Iterator[tuple[ast.expr, str]]:
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    if is_docstring or isinstance(node, _UNTOUCHED):
        return
    if isinstance(node, ast.expr):
        yield node, scope
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        scope = node.name
    for child in ast.iter_child_nodes(node):
        if not any(child is getattr(node, name, None) for name in _ANNOTATIONS):
            yield from _expressions(child, scope)
