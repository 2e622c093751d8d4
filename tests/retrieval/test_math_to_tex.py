import html

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coevo_retrieval.extract_text import read_document

TEX = r"v_h = \sqrt{\|g\| * L_w} < c_*"
MATHML = "<msub><mi>v</mi><mi>h</mi></msub>"
PROSE = (
    "<p>A displacement hull is slowed by its own bow wave, which grows longer as the boat gains speed.</p>"
)


def annotated(tex, attributes=""):
    source = f'<annotation encoding="application/x-tex">{tex}</annotation>'
    return f"<math {attributes}><semantics>{MATHML}{source}</semantics></math>"


def wikipedia(tex):
    return (
        '<span class="mwe-math-element"><span class="mwe-math-mathml-inline" style="display: none;">'
        + annotated(tex, f'alttext="{tex}"')
        + f'</span><img class="mwe-math-fallback-image-inline" aria-hidden="true" alt="{tex}"></span>'
    )


def wikipedia_picture(tex):
    return f'<span class="mwe-math-element"><img src="f.svg" alt="{tex}"></span>'


def katex(tex):
    drawn = '<span class="katex-html" aria-hidden="true"><span class="mord">drawn</span></span>'
    return f'<span class="katex"><span class="katex-mathml">{annotated(tex)}</span>{drawn}</span>'


def mathjax_2(tex):
    return (
        f'<span class="MathJax_Preview">drawn</span><span class="MathJax"><math>{MATHML}</math></span>'
        f'<script type="math/tex">{html.unescape(tex)}</script>'
    )


def mathjax_4(tex):
    return f'<mjx-container class="MathJax"><mjx-math data-latex="{tex}">drawn</mjx-math></mjx-container>'


def arxiv(tex):
    return f'<math class="ltx_Math" alttext="{tex}" display="inline">{MATHML}</math>'


def text_of(body):
    page = f"<html><body><article>{PROSE}{body}<p>So a longer hull is faster.</p></article></body></html>"
    return read_document(page.encode()).text


SHAPES = [wikipedia, wikipedia_picture, katex, mathjax_2, mathjax_4, arxiv]


@pytest.mark.parametrize("shape", SHAPES)
def test_a_formula_stays_in_its_sentence_as_tex(shape):
    assert f"The limit is ${TEX}$ in calm water." in text_of(
        f"<p>The limit is {shape(html.escape(TEX))} in calm water.</p>"
    )


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    "place",
    [
        "<dl><dd>{}</dd></dl>",
        "<ul><li>{}</li></ul>",
        "<div>{}</div>",
        "{}",
        '<table class="ltx_equation"><tbody><tr><td></td><td>{}</td><td>(1)</td></tr></tbody></table>',
    ],
)
def test_a_formula_that_stands_alone_is_given_once(shape, place):
    text = text_of(place.format(shape(html.escape(TEX))))
    assert (text.count(TEX), "drawn" in text) == (1, False)


def test_a_line_that_arxiv_broke_is_joined():
    assert r"$5\% + \beta$" in text_of("<p>{}</p>".format(arxiv("5\\% + \\be%\nta")))


def test_a_displayed_formula_is_marked_as_one():
    assert "$$a_1$$" in text_of(f'<p><span class="katex-display">{katex("a_1")}</span></p>')


@pytest.mark.parametrize("around", ["{}", "<mjx-container><svg></svg><mjx-mml>{}</mjx-mml></mjx-container>"])
def test_mathml_without_a_source_keeps_its_structure(around):
    power = "<msup><mi>b</mi><mn>2</mn></msup>"
    math = f"<math><mfrac><msqrt>{power}<mo>-</mo><mi>c</mi></msqrt><mn>4</mn></mfrac></math>"
    assert r"It is $\frac{\sqrt{{b}^{2} - c}}{4}$ long." in text_of(
        f"<p>It is {around.format(math)} long.</p>"
    )


def test_a_passage_that_mathjax_has_yet_to_render_keeps_its_words():
    assert "Let $a_1$ be the beam." in text_of(r'<p class="MathJax">Let \(a_1\) be the beam.</p>')


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.text(r"ab_*|\{}<&[]`", min_size=1, max_size=8), min_size=1, max_size=12))
def test_formulas_keep_their_order_and_every_character(formulas):
    text = text_of(f"<p>Take {' and '.join(katex(html.escape(tex)) for tex in formulas)}.</p>")
    assert f"Take {' and '.join(f'${tex}$' for tex in formulas)}." in text
