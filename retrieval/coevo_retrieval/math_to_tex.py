"""A page's formulas as TeX, which the extraction of its text would drop, repeat or escape."""

import re
from collections.abc import Callable

from lxml.html import HtmlElement

_WRAPPERS = {"mwe-math-element", "katex", "katex-display", "MathJax", "MathJax_Display", "mjx-container"}
"""Classes and tags of what holds a formula in several forms: for the eye, and for screen readers."""
_TEX = (
    ".//annotation[contains(translate(@encoding, 'TX', 'tx'), 'tex') and not(contains(@encoding, 'text'))]"
    "/text()",
    "descendant-or-self::math/@alttext | descendant-or-self::*/@data-latex",
    ".//img/@alt",
)
"""Where a page may carry a formula's source, best first."""
_BLOCK = "@display='block' or @display='true' or contains(@type, 'mode=display')"
_IS_DISPLAYED = f"descendant-or-self::*[{_BLOCK} or contains(@class, '-display')]"
_LAYOUTS = {
    "mfrac": r"\frac{%s}{%s}",
    "mroot": "{%s}^{1/{%s}}",
    **dict.fromkeys(("msub", "munder"), "{%s}_{%s}"),
    **dict.fromkeys(("msup", "mover"), "{%s}^{%s}"),
    **dict.fromkeys(("msubsup", "munderover"), "{%s}_{%s}^{%s}"),
}
_ROWS = {
    "msqrt": (r"\sqrt{", " ", "}"),
    "mtable": (r"\begin{matrix} ", r" \\ ", r" \end{matrix}"),
    "mtr": ("", " & ", ""),
    "mfenced": ("(", ", ", ")"),
}
_UNSEEN = ("annotation", "annotation-xml", "mphantom")
_INVISIBLE_OPERATORS = re.compile("[\u200b\u2061-\u2064]")
_COMMENT = re.compile(r"(?<!\\)%[^\n%]*\n")
"""arXiv breaks long lines with one. On a single line it would hide the rest of the formula."""
_PLACEHOLDER = re.compile(r"coevoformula\d+x")


def set_formulas_aside(page: HtmlElement) -> Callable[[str], str]:
    """Puts a word in each one's place. What it returns puts the formulas back into the page's text."""
    formulas: dict[str, str] = {}
    for element in _formulas(page):
        tex = " ".join(_tex(element).split())
        dollars = "$$" if element.xpath(_IS_DISPLAYED) else "$"
        word = f"coevoformula{len(formulas)}x"
        formulas[word] = tex and f"{dollars}{tex}{dollars}"
        element.clear(keep_tail=True)
        element.tag, element.text = "span", word
    return lambda text: _PLACEHOLDER.sub(lambda word: formulas.pop(word[0], ""), text)


def _formulas(page: HtmlElement) -> list[HtmlElement]:
    """The outermost element of each."""
    for script in page.xpath("//script[starts-with(@type, 'math/tex')]"):
        # MathJax 2 puts its preview and its rendering just before the source.
        while (shown := script.getprevious()) is not None and "MathJax" in shown.get("class", ""):
            if (shown.tail or "").strip():
                break
            shown.drop_tree()
    found, waiting = [], [page]
    while waiting:
        element = waiting.pop()
        names = {element.tag, *element.get("class", "").split()}
        is_source = element.tag == "script" and element.get("type", "").startswith("math/tex")
        # Authors also give MathJax's class to whole passages, whose words must stay.
        is_wrapper = names & _WRAPPERS and not (element.text or "").strip() and element.find(".//p") is None
        if element.tag == "math" or is_source or is_wrapper:
            found.append(element)
        else:
            waiting += element.iterchildren("*")
    return found


def _tex(element: HtmlElement) -> str:
    for place in _TEX:
        if sources := [source for source in element.xpath(place) if source.strip()]:
            return _COMMENT.sub("", sources[0])
    math = next(element.iter("math"), None)
    return _INVISIBLE_OPERATORS.sub("", element.text_content() if math is None else _from_mathml(math))


def _from_mathml(element: HtmlElement) -> str:
    parts = [_from_mathml(child) for child in element.iterchildren("*") if child.tag not in _UNSEEN]
    if not parts:
        return str(element.text_content()).strip()
    if (layout := _LAYOUTS.get(element.tag, "")).count("%s") == len(parts):
        return layout % tuple(parts)
    opening, between, closing = _ROWS.get(element.tag, ("", " ", ""))
    return f"{element.get('open', opening)}{between.join(parts)}{element.get('close', closing)}"
