"""What the training rows covered, to tell when a query lies outside it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nearkin.tables.table import Table


@dataclass(frozen=True)
class Ranges:
    limits: dict[str, Any]  # a column's [low, high], or its categories, or None for text

    @classmethod
    def of(cls, table: Table) -> "Ranges":
        limits: dict[str, Any] = {}
        for column in table.features:
            known = column.values[~column.missing]
            if column.keys is None:
                limits[column.type.name] = np.array([known.min(initial=np.inf), known.max(initial=-np.inf)])
            else:
                limits[column.type.name] = (
                    column.keys.gather(np.unique(known)) if column.type.kind == "category" else None
                )
        return cls(limits)

    def exceeded(self, table: Table) -> dict[str, np.ndarray]:
        flags = {}
        for name, limit in self.limits.items():
            column: Any = table.columns[name]
            if limit is None:
                flags[name] = np.zeros(table.rows, bool)
            elif column.keys is None:
                flags[name] = (column.values < limit[0]) | (column.values > limit[1])
            else:
                flags[name] = np.append(~column.keys.is_in(limit.implode()).to_numpy(), False)[column.values]
        return flags
