"""Build HTML in which every plain str is text, so that nothing is left to remember to escape.

Results draw themselves from these parts. Colours are translucent and the text's colour is
inherited, so they suit light and dark themes.
"""

from collections.abc import Iterable
from html import escape

from .display import visible

_STYLE = """
.fastcrf { font: 14px/1.4 system-ui, sans-serif }
.fastcrf h4 { margin: 1.2em 0 .4em; font-size: 1.05em }
.fastcrf p { margin: .2em 0 }
.fastcrf table { border-collapse: collapse; font-size: inherit; margin: 0; table-layout: auto }
.fastcrf table tr { background: none !important }
.fastcrf table :is(th, td) { padding: 2px 8px; text-align: left; overflow-wrap: anywhere }
.fastcrf table .number { text-align: right; font-variant-numeric: tabular-nums; white-space: pre }
.fastcrf .cards { display: flex; flex-wrap: wrap; gap: 12px 28px; align-items: flex-start }
.fastcrf .cards table { max-width: 26em }
.fastcrf .cards.wide table { max-width: none }
.fastcrf .cards th { border-bottom: 1px solid #8888 }
.fastcrf .heat { overflow-x: auto }
.fastcrf .heat table th { white-space: pre; font-weight: normal; vertical-align: bottom }
.fastcrf .heat.small table :is(th, td) { padding: 0 2px; font-size: 11px; min-width: 12px }
.fastcrf .heat.small tr:first-child bdi { writing-mode: vertical-rl }
.fastcrf .text { white-space: pre-wrap; line-height: 2.2; font-size: 16px; unicode-bidi: plaintext }
.fastcrf mark { color: inherit; padding: .2em .3em; margin: 0 1px; border-radius: .3em }
.fastcrf mark bdi { font-size: .7em; font-weight: bold; margin: 0 .2em; margin-inline-start: .6em }
"""


class Html(str):
    """A string of finished markup, which `element` does not escape."""


def element(name: str, *children: str, **attributes: str) -> Html:
    """Build an element, escaping its attributes and any children that are not `Html`.

    An attribute's name may end in an underscore, as `class_` must.
    """
    opening = "".join(f' {key.rstrip("_")}="{escape(value)}"' for key, value in attributes.items())
    content = "".join(child if isinstance(child, Html) else escape(child) for child in children)
    return Html(f"<{name}{opening}>{content}</{name}>")


def page(title: str, body: Html) -> str:
    """Return a whole document, whose security policy lets it load nothing and run nothing."""
    policy = "default-src 'none'; style-src 'unsafe-inline'"
    head = (
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">'
        '<meta name="color-scheme" content="light dark">'
    )
    parts = element("head", Html(head), element("title", title)), element("body", body)
    return f"<!DOCTYPE html>\n{element('html', *parts, lang='en')}\n"


def card(title: Html, rows: Iterable[tuple[str, float]], scale: float) -> Html:
    """Build a titled table of (name, weight) rows. A weight of `scale` gets the deepest shade."""
    lines = (
        row(number(f"{weight:+.2f}", weight / scale), element("td", isolated(name)))
        for name, weight in rows
    )
    return element("table", row(element("th", title, colspan="2")), *lines)


def number(text: str, shade: float = 0, **attributes: str) -> Html:
    """Build a numeric cell, shaded blue for a `shade` up to 1 and red for one down to -1."""
    if shade:
        colour = "50, 120, 230" if shade > 0 else "230, 70, 50"
        attributes["style"] = f"background: rgba({colour}, {0.65 * min(abs(shade), 1) ** 0.7:.2f})"
    return element("td", text, class_="number", **attributes)


def isolated(value: object) -> Html:
    """Wrap a value in <bdi>, so that right-to-left text cannot reorder what is around it."""
    return element("bdi", visible(str(value)))


def row(*cells: Html) -> Html:
    return element("tr", *cells)


def picture(*parts: Html) -> Html:
    """Wrap the parts with their style sheet, ready for a notebook or for `page`."""
    # The last two classes stop Jupyter from setting text between dollar signs as mathematics.
    classes = "fastcrf tex2jax_ignore mathjax_ignore"
    return element("div", element("style", Html(_STYLE)), *parts, class_=classes)
