"""What a blank target means: that nothing was bought, or that the outcome is not known."""

from typing import Literal, TypeAlias

BlankTarget: TypeAlias = Literal["zero", "skip"]
