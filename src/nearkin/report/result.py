"""What the results of `evaluate` and `backtest` share: figures that show as a page."""

import html
from abc import ABC, abstractmethod

from nearkin.runtime.files import atomic_write
from nearkin.runtime.types import FilePath


class Result(ABC):
    """Gives its report as a file or in a notebook."""

    @abstractmethod
    def _render_html(self) -> str:
        """The whole page."""

    def to_html(self, path: FilePath | None = None) -> str:
        """Make the report, as one page that needs no network and holds no customer's row or ID.

        Parameters
        ----------
        path : str or path-like, default=None
            A file to write the page to as well. It is written whole or not at all.

        Returns
        -------
        page : str
            The HTML.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from nearkin import KNeighborsClassifier, compare
        >>> result = compare({"knn": KNeighborsClassifier()}, *load_iris(return_X_y=True), cv="kfold", folds=3)
        >>> result.to_html("report.html").splitlines()[0]
        '<!doctype html>'
        """
        page = self._render_html()
        if path is not None:
            with atomic_write(path) as file:
                file.write(page.encode())
        return page

    def _repr_html_(self) -> str:
        """The report for a notebook, in a frame that keeps its styles apart from the notebook's."""
        page = html.escape(self.to_html())
        style = "width:100%;height:900px;border:0"
        return f'<iframe srcdoc="{page}" sandbox="allow-scripts" title="nearkin report" style="{style}"></iframe>'
