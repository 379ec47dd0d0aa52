"""Hashes of rows, which find duplicates and give an order of rows that depends on their content alone."""

import zlib

import numpy as np

from nearkin.tables.spelling import array_name, name_key
from nearkin.tables.table import Column, Table

NAN_STAND_IN = 1e300  # beyond any number that a table may hold


def splitmix64(words: np.ndarray) -> np.ndarray:
    """Scramble 64-bit words with the SplitMix64 finaliser."""
    words = (words ^ (words >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ (words >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return words ^ (words >> np.uint64(31))


def float_words(values: np.ndarray) -> np.ndarray:
    """The bits of each float, alike for 0.0 and -0.0, and for every NaN."""
    return np.nan_to_num(values + 0.0, nan=NAN_STAND_IN).view(np.uint64)


def row_hashes(table: Table) -> np.ndarray:
    """A 64-bit hash of each row, equal for rows equal in every feature, whatever the order of rows and columns."""
    hashes = np.zeros(table.n_rows, np.uint64)
    for column in table.features:
        name = name_key(column.type.name)
        name = array_name(name) if name.isdigit() else name  # so that `pandas.DataFrame(array)` gives the array's model
        name_word = np.uint64(zlib.crc32(name.encode()))
        hashes += splitmix64(splitmix64(_cell_words(column)) + name_word)  # a sum, so the columns' order is immaterial
    return hashes


def _cell_words(column: Column) -> np.ndarray:
    """A 64-bit word for each cell. That of a label comes from its key, since its code depends on the other rows."""
    if column.keys is None:
        return float_words(column.values)
    key_words = [zlib.crc32(key.encode()) + 1 for key in column.keys]
    return np.array([*key_words, 0], np.uint64)[column.values]  # a blank's code of -1 gives the 0
