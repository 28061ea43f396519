"""How results show themselves in a terminal and in a notebook."""

from __future__ import annotations

from html import escape

from lineagec.compiler import hooks

from .names import Names
from .scaled import Scaled

_SHOWN = 20  # This many rows fit on a screen.


class Drawn:
    """Lineage or a circuit, which a notebook shows as a picture."""

    def _repr_svg_(self) -> str | None:
        return hooks.preview(self)


def text_table(names: Names, heading: str, values: Scaled) -> str:
    rows = _rows(names, heading, values)
    width = max(len(name) for name, _ in rows)
    return "\n".join(f"{name:<{width}}  {value}".rstrip() for name, value in rows)


def html_table(names: Names, heading: str, values: Scaled) -> str:
    rows = enumerate(_rows(names, heading, values))
    lines = (
        "".join(f"<{'td' if i else 'th'}>{escape(cell)}</{'td' if i else 'th'}>" for cell in row) for i, row in rows
    )
    return f"<table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>"


def _rows(names: Names, heading: str, values: Scaled) -> list[tuple[str, str]]:
    first = values[:_SHOWN]
    cells = zip(first.value.tolist(), first.text().tolist(), first.beyond_double, strict=True)
    numerals = [text if beyond else f"{value:.12g}" for value, text, beyond in cells]
    rest = [(f"... {len(names) - _SHOWN:,} more", "")] if len(names) > _SHOWN else []
    return [(",".join(names.columns), heading), *zip(names[:_SHOWN], numerals, strict=True), *rest]
