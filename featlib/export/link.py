"""A recipe as a URL parameter: its JSON, compressed, in URL-safe Base64."""

import base64
import zlib

from featlib.errors import FeatlibError
from featlib.features.recipe import Recipe

_MOST_BYTES = 1_000_000


def encode(recipe: Recipe) -> str:
    """
    >>> decode(encode(Recipe("tip", ["size"]))).names
    ('size',)
    """
    return pack(recipe.to_json(indent=None))


def decode(text: str) -> Recipe:
    return Recipe.from_json(unpack(text))


def pack(json: str) -> str:
    packed = zlib.compress(json.encode(), 9)
    return base64.urlsafe_b64encode(packed).decode().rstrip("=")


def unpack(text: str) -> bytes:
    unpacker = zlib.decompressobj()
    try:
        unpacked = unpacker.decompress(base64.urlsafe_b64decode(text + "=="), _MOST_BYTES)
    except ValueError, zlib.error:
        unpacked = b""
    if not unpacker.eof:
        raise FeatlibError("The link is damaged: part of it may have been cut off. Copy it again.")
    return unpacked
