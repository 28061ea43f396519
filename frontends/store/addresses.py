"""Addresses of database servers, in the forms that people copy from their other tools."""

from __future__ import annotations

import os
import re
from urllib.parse import unquote

from lineagec.compiler.errors import Error

# A `Path` turns the two slashes of an address into one.
_URL = re.compile(r"\s*(?:jdbc:)?([a-z][a-z0-9]+)(?:\+\w+)?:/{1,2}(?=[^/]|/\w|$)", re.IGNORECASE)
_KEYWORDS = re.compile(r"(^|[\s;])(host|hostaddr|dbname|service|password|pwd)\s*=[^/\\]*([\s;]|$)", re.IGNORECASE)
_SECRETS = r":/+[^:/]*:(.*)@", r"(?:password|pwd)\s*=\s*(.*?)(?=[\s;&]+\w+\s*=|$)"


def is_address(source: object) -> bool:
    if not isinstance(source, str | os.PathLike) or os.path.exists(source):
        return False
    return bool(_URL.match(text := os.fspath(source)) or _KEYWORDS.search(text) or re.search("password=", text))


def for_libpq(address: str | os.PathLike[str]) -> str:
    """The address as PostgreSQL's client takes it. SQLAlchemy and JDBC only spell its start differently."""
    text = os.fspath(address)
    if not (url := _URL.match(text)):
        return text
    if url[1].lower() not in ("postgresql", "postgres"):
        raise Error(f"cannot read a {url[1]}:// address; tables come from files, DuckDB files and postgresql://")
    return "postgresql://" + text[url.end() :]


def without_pieces_of_password(message: str, address: str | os.PathLike[str]) -> str:
    """A password with an unescaped @, / or space is misread, and its pieces come back as a host, port or option."""
    secrets = [found for pattern in _SECRETS for found in re.findall(pattern, os.fspath(address), re.I | re.S)]
    secrets += list(map(unquote, secrets))
    pieces = {piece for secret in secrets for piece in (secret, *re.split(r"[@/:?#&=,;'\[\]\\\s]", secret)) if piece}
    for piece in sorted(pieces, key=len, reverse=True):
        message = re.sub(rf"(?<![^\W_]){re.escape(piece)}(?![^\W_])", "***", message)
    return message
