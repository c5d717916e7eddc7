"""Finding a font for users' text on the sheets. Pillow's own has only ASCII."""

import re
import unicodedata
from contextlib import suppress
from functools import lru_cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from segment.base.planes import Bytes
from segment.reports.text import printable

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont

# Fonts of many scripts that Linux, macOS and Windows come with.
_SYSTEM_FONTS = (
    *("DejaVuSans.ttf", "NotoSans-Regular.ttf", "NotoSansCJK-Regular.ttc", "Arial Unicode.ttf"),
    *("segoeui.ttf", "msyh.ttc", "YuGothR.ttc", "malgun.ttf"),
)
_PIECES = re.compile(r"\d|[^\d]+")  # words recur from sheet to sheet, but of numbers only the digits do
_NO_LETTER = "\uffff"


@lru_cache(maxsize=64)
def _font(name: str | None, size: int) -> Font | None:
    with suppress(OSError):
        return ImageFont.truetype(name, size) if name else ImageFont.load_default(size)
    return None


def _draws(font: Font, text: str) -> bool:
    missing = bytes(font.getmask(_NO_LETTER))
    return all(letter.isascii() or bytes(font.getmask(letter)) != missing for letter in set(text))


@lru_cache(maxsize=1024)
def lettered(text: str, size: int, otherwise: str = "") -> tuple[str, Font]:
    """The text and a font that has its letters. Failing that, the text without accents, or else ``otherwise``."""
    text = unicodedata.normalize("NFC", printable(text))
    # Without its optional layout library, Pillow would write Hebrew and Arabic backwards.
    if not text.isascii() and not any(unicodedata.bidirectional(letter) in ("R", "AL") for letter in text):
        for name in _SYSTEM_FONTS:
            if (font := _font(name, size)) and _draws(font, text):
                return text, font
    bare = "".join(part for part in unicodedata.normalize("NFKD", text) if not unicodedata.combining(part))
    own = _font(None, size)
    assert own is not None
    return bare if bare.isascii() else otherwise, own


@lru_cache(maxsize=2048)
def _piece(text: str, font: Font, color: str) -> Bytes:
    image = Image.new(
        "RGB", (max(1, round(font.getlength(text))), round(font.getbbox("(Ag")[3]) + 2), "white"
    )
    ImageDraw.Draw(image).text((0, 0), text, color, font)
    return np.asarray(image)


@lru_cache(maxsize=1024)
def stamp(text: str, font: Font, color: str) -> Bytes:
    """A line of text on white, from pieces that are kept: FreeType is slow, and holds the GIL."""
    return np.concatenate([_piece(piece, font, color) for piece in _PIECES.findall(text or " ")], axis=1)
