"""R's two kinds of table: a data frame, and a dense or sparse matrix."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa

from deseq_mc.io.r.values import MISSING_INTEGER, Value
from deseq_mc.io.tabular import limits
from deseq_mc.io.tabular.grid import TypedGrid, arrow_grid
from deseq_mc.model.columns import arrow_of, text_of

BLOCK = 1 << 20  # values that are checked at a time


@dataclass(frozen=True)
class Column:
    """A vector, which Bioconductor may keep as runs of equal values."""

    values: Value
    runs: np.ndarray | None = None

    def texts(self) -> list[str]:
        """Return each row's value as text."""
        texts = self.values.texts()
        return texts if self.runs is None else np.array(texts, object).repeat(self.runs).tolist()

    def numbers(self) -> np.ndarray:
        """Return each row's value as a number, with NaN for NA."""
        return self.values.numbers() if self.runs is None else self.values.numbers().repeat(self.runs)


@dataclass(frozen=True)
class Frame:
    """The columns that have one value a row. Lists, matrices and tables inside a frame are left out."""

    rows: int = 0
    row_names: list[str] = field(default_factory=list)  # empty where R only numbers the rows
    columns: dict[str, Column] = field(default_factory=dict)

    def without(self, *names: str) -> "Frame":
        """Return the frame without these columns."""
        return replace(self, columns={name: each for name, each in self.columns.items() if name not in names})

    def level_orders(self) -> dict[str, tuple[str, ...]]:
        """Return the levels of each factor, in their order."""
        return {name: tuple(each.values.levels) for name, each in self.columns.items() if each.values.levels}


@dataclass(frozen=True)
class Matrix:
    """A matrix of R with its names. The genes are in rows, as R's packages have them."""

    values: Any  # a NumPy array, or a SciPy array of compressed columns
    row_names: list[str]  # empty if it has none
    column_names: list[str]

    @property
    def is_sparse(self) -> bool:
        """Whether only its entries other than zero are stored."""
        return not isinstance(self.values, np.ndarray)

    def dense(self) -> np.ndarray:
        """Return all its values as a NumPy array."""
        return np.asarray(self.values.toarray() if self.is_sparse else self.values)

    def holds_counts(self) -> bool:
        """Tell whether all values are whole and not negative, and some are above zero."""
        values = self.values.data if self.is_sparse else self.values.ravel("K")
        blocks = (values[start : start + BLOCK] for start in range(0, len(values), BLOCK))
        return all(block.min() >= 0 and (block == np.rint(block)).all() for block in blocks) and values.any()


def frame_of(value: Value) -> Frame | None:
    """Read a data frame of R, tibble or data.table, or Bioconductor's DataFrame. Anything else gives None."""
    if "data.frame" in value.classes:
        names, columns = value.slot("row.names"), value.items
        is_numbered = names.is_number and len(names.vector) == 2 and names.vector[0] == MISSING_INTEGER
        rows = abs(int(names.vector[1])) if is_numbered else len(names.vector)
        row_names = [] if is_numbered else names.texts()
    elif value.slot("nrows"):
        rows, row_names = int(value.slot("nrows").vector[0]), value.slot("rownames").texts()
        columns = value.slot("listData").items
    else:
        return None
    limits.check_limit("a data frame in the file", rows, limits.MOST_R_TEXTS, "rows")
    found = {name: _column(each, rows) for name, each in columns.items()}
    return Frame(rows, row_names, {name: column for name, column in found.items() if column})


def _column(value: Value, rows: int) -> Column | None:
    if "Rle" in value.classes:
        runs = value.slot("lengths").vector
        return Column(value.slot("values"), runs) if runs.sum() == rows else None
    return Column(value) if value.is_vector and len(value.vector) == rows else None


def matrix_of(value: Value) -> Matrix | None:
    """Read a matrix of numbers that lies in the file itself. Anything else gives None."""
    if value.is_number and len(shape := value.slot("dim").vector) == 2:
        return _named(value.numbers().reshape(shape, order="F"), value.slot("dimnames"))
    if value.kind in ("dgCMatrix", "dgRMatrix", "dgTMatrix", "dgeMatrix"):
        return _named(_package_matrix(value), value.slot("Dimnames"))
    if value.kind == "DelayedMatrix":  # It may only wrap a matrix in memory.
        return matrix_of(value.slot("seed"))
    if (
        (frame := frame_of(value))
        and frame.columns
        and all(c.values.is_number for c in frame.columns.values())
    ):
        values = np.array([column.numbers() for column in frame.columns.values()]).T
        return Matrix(values, frame.row_names, list(frame.columns))
    return None


def _named(values: Any, names: Value) -> Matrix:
    rows, columns = (each.texts() for each in names.elements) if names.elements else ([], [])
    if len(rows) not in (0, values.shape[0]) or len(columns) not in (0, values.shape[1]):
        raise ValueError("a matrix does not fit its names")
    return Matrix(values, rows, columns)


def _package_matrix(value: Value) -> Any:
    """Read the general matrices of the package Matrix, whose third letter says how they are stored."""
    from scipy import sparse

    shape, form = tuple(value.slot("Dim").vector.tolist()), value.kind[2]
    limits.check_limit("a matrix in the file", max(shape), limits.MOST_R_TEXTS, "rows or columns")
    values, rows, columns, bounds = (value.slot(name).vector for name in "xijp")
    if form == "e":
        return values.reshape(shape, order="F")
    if form == "T":
        return sparse.coo_array((values, (rows, columns)), shape).tocsc()
    kind, indices = (sparse.csc_array, rows) if form == "C" else (sparse.csr_array, columns)
    matrix = kind((values, indices, bounds), shape)
    matrix.check_format(full_check=True)
    return matrix.tocsc()


def frame_grid(frame: Frame, name: str, as_text: bool = False) -> TypedGrid:
    """Give a data frame the form of any other table, with its row names first, as `write.csv` has them."""
    columns = [
        arrow_of(each.numbers()) if each.values.is_number and not as_text else text_of(each.texts())
        for each in frame.columns.values()
    ]
    names = list(frame.columns)
    if frame.row_names:
        names, columns = ["", *names], [text_of(frame.row_names), *columns]
    grid = arrow_grid(pa.Table.from_arrays(columns, names), name)
    grid.level_orders = frame.level_orders()
    return grid
