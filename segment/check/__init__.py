"""Error bars: drawing points for a person to check, and correcting the shares by the answers."""
