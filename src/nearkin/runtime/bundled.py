"""Where the data that several packages read is kept."""

from pathlib import Path

FIRST_NAMES = Path(__file__).parent.parent / "data" / "first-names.csv.xz"
