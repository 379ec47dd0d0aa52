"""What training settled about how a column is written, so that a cell means the same in every file that is scored."""

from typing import NamedTuple, Self

from nearkin.tables.raw import DATE_ORDERS, DECIMAL_MARKS, Convention

SWITCHES = ("points", "flag", "time", "duration", "zero_days", "padded", "accounting")


class Style(NamedTuple):
    """A model file holds this as words in `ColumnType.convention`. A word that is absent leaves the default.

    >>> Style("mdy", first_year=1921, zero_days=True).to_words()
    'mdy zero_days first_year=1921'
    >>> Style.from_words("padded kept=NA kept=Nan") == Style(padded=True, kept=("NA", "Nan"))
    True
    """

    convention: Convention | None = None  # a cell that only the other convention fits is refused
    points: bool = False  # decimal points as programs write them, which does not rule out commas in another file
    flag: bool = False  # the numbers are 0 and 1, so yes and no stand for them
    time: bool = False  # the numbers are times of day, in seconds
    duration: bool = False  # the numbers are seconds, which may be written as 36:15:00
    zero_days: bool = False  # the days from which programs count, such as 1900-01-01, stand for blanks
    padded: bool = False  # leading zeros tell codes apart, as 01 from 1
    accounting: bool = False  # a dash stands for 0, and not for a blank
    first_year: int | None = None  # of the hundred in which two-digit years lie
    kept: tuple[str, ...] = ()  # cells that are values here and blanks elsewhere, such as NA
    postcode: int | None = None  # the cells are postcodes, of which the numeric ones have so many digits

    @classmethod
    def from_words(cls, text: str | None) -> Self:
        words = (text or "").split()
        settings = [word.partition("=") for word in words]
        convention = next((word for word in (*DECIMAL_MARKS, *DATE_ORDERS) if word in words), None)
        first_year = next((int(value) for name, _, value in settings if name == "first_year"), None)
        kept = tuple(value for name, _, value in settings if name == "kept")
        postcode = next((int(value) for name, _, value in settings if name == "postcode"), None)
        points, flag, time, duration, zero_days, padded, accounting = (name in words for name in SWITCHES)
        return cls(convention, points, flag, time, duration, zero_days, padded, accounting, first_year, kept, postcode)

    def to_words(self) -> str | None:
        words: list[str] = [self.convention] if self.convention else []
        words += [name for name in SWITCHES if getattr(self, name)]
        if self.first_year is not None:
            words.append(f"first_year={self.first_year}")
        if self.postcode is not None:
            words.append(f"postcode={self.postcode}")
        words += [f"kept={cell}" for cell in self.kept]
        return " ".join(words) or None
