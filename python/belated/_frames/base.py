"""What each dataframe library must provide."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

from belated._native import Table


class Roles(NamedTuple):
    """The names of the columns that are not models."""

    keys: list[str]
    time: str
    target: str

    def is_key(self, name: object) -> bool:
        return any(same_name(name, key) for key in self.keys)


def same_name(a: object, b: object) -> bool:
    return folded(a) == folded(b)


def folded(name: object) -> str:
    """What is compared of a name, as in Rust."""
    return str(name).strip().lower().replace(" ", "_")


class Frame(ABC):
    """A caller's frame, which makes others of its type.

    Attributes:
        table: Its columns, for Rust.
    """

    table: Table

    @abstractmethod
    def build(self, table: Table) -> Any:
        """A frame with the columns of `table`."""

    @abstractmethod
    def extend(
        self, table: Table, columns: Sequence[int] | None = None, rows: Sequence[int] | None = None
    ) -> Any:
        """Its own `columns` and `rows` (by default all) as they are, and then those of `table`."""

    def weights(self, table: Table, keys: Sequence[int], repeats: int) -> Any:
        """A table of weights with `repeats` rows for each of its own, behind its `keys`."""
        if repeats == 1:
            return self.extend(table, keys)
        import numpy as np

        rows: Any = np.arange(len(self.table)).repeat(repeats)
        return self.extend(table, keys, rows)
