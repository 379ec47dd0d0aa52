"""`nearkin compile`."""

from typing import Annotated

from typer import Option

import nearkin
from nearkin.cli.console import print_result, showing_progress

Metrics = Annotated[
    list[str] | None,
    Option(metavar="NAME", help="A distance that you search arrays by. Repeat for more. [default: euclidean, cosine]"),
]


def compile_kernels(metric: Metrics = None) -> None:
    """Compile for this processor now, so that no later run has to."""
    with showing_progress():
        folder = nearkin.compile_kernels(metric) if metric else nearkin.compile_kernels()  # type: ignore[arg-type]
    print_result(f"The compiled code is in {folder}.")
