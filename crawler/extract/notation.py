"""Find a page's formulas, and give each as TeX between dollar signs."""

import re

from turbohtml import Document, Element, Text

# What a renderer draws of a formula, around or beside its source.
_DRAWN = ".katex-display, .katex, mjx-container, .mwe-math-element, .MathJax, .MathJax_Display"
_DISPLAYED = ".katex-display, [display=block], [display=true], .MathJax_Display"
_PICTURED = "img:is(.math, .latex, .tex, .formulaInl, .formulaDsp)[alt], div.math > p > img[alt]"
# Pandoc and remark leave the TeX bare for KaTeX.
_BARE = "span.math:is(.inline, .display, .math-inline, .math-display):not(:has(*))"
_DELIMITED = re.compile(
    r"\$\$(?P<dollars>[^$]{1,5000})\$\$"
    r"|\\\[(?P<brackets>(?:(?!\\\[).){1,5000}?)\\\]"
    r"|\\\((?P<parentheses>(?:(?!\\\().){1,5000}?)\\\)"
    r"|(?P<environment>\\begin\{(?P<name>\w+\*?)\}.{1,5000}?\\end\{(?P=name)\})"
    # Prices and a shell's variables have dollar signs too.
    r"|(?<![\w$\\])\$(?![\s({])(?P<dollar>[^$\n]{1,300})(?<![\s/:=(])\$(?![\w${])",
    re.S,
)
_TEX_SIGN = re.compile(r"[\\_^*\[]")
_MATHML = {
    "msup": "{}^{}",
    "msub": "{}_{}",
    "msubsup": "{}_{}^{}",
    "munderover": "{}_{}^{}",
    "munder": "{}_{}",
    "mover": "\\overset{1}{0}",
    "mfrac": "\\frac{}{}",
    "mroot": "\\sqrt[{1}]{0}",
}
_MATHML_SEPARATORS = {"mtable": " \\\\ ", "mtr": " & ", "mfenced": ","}
_MATHML_GROUPS = {
    "msqrt": "\\sqrt{{{}}}",
    "mfenced": "({})",
    "mtable": "\\begin{{matrix}}{}\\end{{matrix}}",
    "mtext": "\\text{{{}}}",
}
# The element that holds a formula's finished text, which the Markdown writer must not escape.
FORMULA = "x-formula"


def mark_drawn_formulas(page: Document) -> None:
    """Replace MathML, and what KaTeX and MathJax drew. Call it while the page has its scripts."""
    for script in page.select("script[type^='math/tex']"):
        drawn = script.previous_sibling
        while isinstance(drawn, Element) and "MathJax" in (drawn.attr("class") or ""):
            drawn.extract()
            drawn = script.previous_sibling
        script.replace_with(_formula(script.text, "display" in (script.attr("type") or "")))
    for math in page.select("math:not(math *)"):
        source = math.select_one("annotation[encoding*=tex i]")
        tex = source.text if source else math.attr("alttext") or _tex_of(math)
        formula = _formula(tex, math.closest(_DISPLAYED) is not None)
        boxes = [each for each in math.ancestors if isinstance(each, Element) and each.parent]
        outermost = next((each for each in reversed(boxes) if each.matches(_DRAWN)), math)
        outermost.replace_with(formula)
    for element in page.select(f"{_PICTURED}, {_BARE}"):
        written = (element.attr("alt") or element.text).strip()
        is_displayed = element.matches(".formulaDsp, div.math img, .display, .math-display")
        if tex := re.sub(r"^(?:\$+|\\[\[(])|(?:\$+|\\[\])])$", "", written):
            element.replace_with(_formula(tex, is_displayed))


def mark_written_formulas(content: Element) -> None:
    """Mark the TeX that a page leaves in its text, for a script to draw."""
    if not re.search(r"[$\\]", content.text):
        return
    # Blog engines put a <br> at each line's end, also within a formula.
    for block in content.select("p:has(> br), div:has(> br)"):
        if _DELIMITED.fullmatch(block.text.strip()) and not block.select_one(":not(br)"):
            block.text = " ".join(block.strings)
    for text in [each for each in content.descendants if isinstance(each, Text)]:
        found = [each for each in _DELIMITED.finditer(text.data) if _is_formula(each)]
        if not found or not text.parent or text.parent.closest(f"pre, code, tt, kbd, {FORMULA}"):
            continue
        parts: list[Text | Element] = []
        end = 0
        for match in found:
            inline = match["parentheses"] or match["dollar"]
            tex = inline or match["dollars"] or match["brackets"] or match["environment"]
            parts += [Text(text.data[end : match.start()]), _formula(tex, not inline)]
            end = match.end()
        text.replace_with(*parts, Text(text.data[end:]))


def _is_formula(match: re.Match[str]) -> bool:
    return not match["dollar"] or bool(_TEX_SIGN.search(match["dollar"]))


def _formula(tex: str, is_displayed: bool) -> Element:
    # A comment would hide the rest once the lines are one.
    tex = " ".join(re.sub(r"(?<!\\)%.*\n", "\n", tex).split())
    # Markdown must not find a tag in it.
    tex = re.sub("<(?=[A-Za-z/!?])", "< ", tex)
    dollars = "$$" if is_displayed else "$"
    return Element(FORMULA, children=[Text(f"{dollars}{tex}{dollars}" if tex else "")])


def _tex_of(mathml: Element) -> str:
    tag = mathml.tag
    children = [each for each in mathml.children if isinstance(each, Element)]
    parts = [_tex_of(each) for each in children if not each.tag.startswith("annotation")]
    pattern = _MATHML.get(tag)
    if pattern and len(parts) == len(re.findall(r"\{\d?\}", pattern)):
        is_script = pattern.startswith("{")
        return pattern.format(*(x if is_script and len(x) == 1 else f"{{{x}}}" for x in parts))
    inner = _MATHML_SEPARATORS.get(tag, "").join(parts) if children else mathml.text.strip()
    return _MATHML_GROUPS.get(tag, "{}").format(inner)
