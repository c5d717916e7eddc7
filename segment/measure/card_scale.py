"""The size of a pixel, from that of the colour card's patches."""

from dataclasses import replace

from segment.base.errors import InvalidValue
from segment.base.placement import Placement
from segment.color.pixels import Pixels
from segment.measure.units import parsed_card_patch

# How much the patches' sides may differ, without a notice and at all. Small cards are printed 4% out of square.
_NOTICED_SLANT, _MOST_SLANT = 0.06, 0.2


def placed_by_card(pixels: Pixels, card_patch: str | None, notices: list[str]) -> Placement:
    """The image's placement, with the scale that ``card_patch`` gives, if any."""
    if card_patch is None:
        return pixels.placement
    (side, unit), card = parsed_card_patch(card_patch), pixels.card
    if card is None:
        raise InvalidValue("the card was not looked for; give card or card_patch when the image is segmented")
    seen = f"the card is seen at a slant: its patches' sides differ by {card.slant:.0%}"
    if card.slant > _MOST_SLANT:
        raise InvalidValue(f"{seen}, so card_patch gives no scale; photograph it from straight above")
    if card.slant > _NOTICED_SLANT:
        notices.append(f"{seen}, and sizes may be as far off")
    return replace(pixels.placement, pixel_size=f"{side / card.patch_pixels}{unit}")
