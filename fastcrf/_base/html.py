"""Build HTML in which every plain str is text, so that nothing is left to remember to escape."""

from __future__ import annotations

from html import escape


class Html(str):
    """Markup that is ready, as opposed to text."""


def element(name: str, *children: str, **attributes: str) -> Html:
    """An attribute's name may end in an underscore, as `class_` must."""
    opening = "".join(f' {key.rstrip("_")}="{escape(value)}"' for key, value in attributes.items())
    content = "".join(child if isinstance(child, Html) else escape(child) for child in children)
    return Html(f"<{name}{opening}>{content}</{name}>")


def page(title: str, body: Html) -> str:
    """A whole document, which may load nothing and run nothing."""
    policy = "default-src 'none'; style-src 'unsafe-inline'"
    head = (
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">'
        '<meta name="color-scheme" content="light dark">'
    )
    parts = element("head", Html(head), element("title", title)), element("body", body)
    return f"<!DOCTYPE html>\n{element('html', *parts, lang='en')}\n"
