"""Tables that users have saved from a spreadsheet, whose delimiter depends on their language."""

import csv
import io
from collections.abc import Callable


def delimiter_of(text: str, is_header: Callable[[list[str]], object]) -> str:
    """The one that makes a header of some row, or else a comma. ``csv.Sniffer`` is misled by titles and notes."""
    for delimiter in ",;\t":
        if any(map(is_header, csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True))):
            return delimiter
    return ","
