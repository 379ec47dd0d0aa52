"""Table models as the commands hold them: without their estimator, since scikit-learn takes a second to import."""

import dataclasses
import os
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from nearkin.runtime.errors import InputError, require
from nearkin.runtime.types import FilePath
from nearkin.storage.container import UnreadableFile
from nearkin.storage.files import read_stored, write_stored
from nearkin.storage.schema import StoredModel
from nearkin.tabular.dataset import Dataset
from nearkin.tabular.fit import TableOptions
from nearkin.tabular.model import TableModel
from nearkin.tabular.uplift.target import UpliftTarget

if TYPE_CHECKING:
    from nearkin.estimators.table import TableEstimator

TABLE_KINDS = ("TableClassifier", "TableRegressor", "TableUplift")


class NotATableModel(UnreadableFile):
    """The file holds an estimator of arrays or of names."""


class SavedTableModel(NamedTuple):
    """A table model, with what `load` needs to make its estimator."""

    kind: str  # the name of the estimator's class
    parameters: dict[str, Any]  # of its constructor. One that is left out has its default
    model: TableModel
    is_from_file: bool = False

    @classmethod
    def trained_on(cls, data: Dataset, options: TableOptions, model: TableModel) -> Self:
        """For a model that was fitted on this dataset with these options."""
        parameters = dataclasses.asdict(options) | {"base_rate": data.base_rate}
        kind = _kind_of(model)
        if kind != "TableRegressor":
            parameters["positive"] = data.chosen_positive
        if data.treatment is not None:
            parameters["control"] = data.treatment.control
        return cls(kind, parameters, model)

    @classmethod
    def of(cls, model: "TableEstimator | FilePath") -> Self:
        """From a fitted estimator, or its file."""
        if isinstance(model, str | os.PathLike):
            return cls.read(model)
        from nearkin.estimators.public import public_class
        from nearkin.estimators.state import get_table_model

        kind = public_class(type(model)).__name__
        require(kind in TABLE_KINDS, "model", "a table estimator or the path of its file", model)
        return cls(kind, model.get_params(), get_table_model(model))

    @classmethod
    def read(cls, path: FilePath) -> Self:
        def build(stored: StoredModel) -> tuple[str, dict[str, Any], TableModel]:
            kind = stored["kind"]
            if kind not in TABLE_KINDS:
                raise NotATableModel(
                    f"{path} holds a {kind}, which is for Python. This needs a model from `nearkin train`."
                )
            model = stored["model"]
            if not isinstance(model, TableModel) or _kind_of(model) != kind:
                raise InputError("its contents do not suit its kind")
            model.check()
            return kind, stored["parameters"], model

        return cls(*read_stored(path, build), is_from_file=True)

    def write(self, path: FilePath) -> None:
        write_stored(StoredModel(kind=self.kind, parameters=self.parameters, model=self.model), path)


def _kind_of(model: TableModel) -> str:
    if isinstance(model.target, UpliftTarget):
        return "TableUplift"
    return "TableRegressor" if model.target.task == "regression" else "TableClassifier"
