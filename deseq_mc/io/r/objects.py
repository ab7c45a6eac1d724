"""The objects in an R file, and the choice among them and among their assays."""

import logging
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

from deseq_mc.errors import DataError, listing
from deseq_mc.io.r.classes import DATA_FRAME, Dataset, RClass, class_of, is_on_disk
from deseq_mc.io.r.parsing import parse
from deseq_mc.io.r.tables import Frame, Matrix, frame_grid, frame_of, matrix_of
from deseq_mc.io.r.values import Value
from deseq_mc.io.streams import STANDARD_INPUT, Source
from deseq_mc.io.tabular.grid import Grid, ObjectChoice

log = logging.getLogger(__name__)

# What `rdata`, or a look-up of a class's parts, raises on content that R would not have written.
FAULTS = (
    ArithmeticError,
    AssertionError,
    AttributeError,
    EOFError,
    LookupError,
    NameError,
    RuntimeError,
    TypeError,
    ValueError,
    struct.error,
)


@dataclass(frozen=True)
class SavedObject:
    """One object in a file of R."""

    name: str  # as --object takes it; empty for the whole of a .rds
    value: Value
    source_name: str
    loading: str  # the lines of R that load it as `x`

    @property
    def title(self) -> str:
        """How messages name it."""
        return f"'{self.name}' in {self.source_name}" if self.name else self.source_name

    @cached_property
    def r_class(self) -> RClass | None:
        """Its class, if that is a known one."""
        return class_of(self.value)

    @cached_property
    def frame(self) -> Frame | None:
        """Its columns, if it is a data frame."""
        return frame_of(self.value)

    @cached_property
    def dataset(self) -> Dataset | None:
        """Its assays and their annotation, if its class has such."""
        return self.r_class.read(self.value) if self.r_class and self.r_class.read else None

    @property
    def holds_cells(self) -> bool:
        """Whether its class is one for single cells."""
        return bool(self.r_class and self.r_class.holds_cells)

    def holds_counts(self) -> bool:
        """Tell whether it may hold raw counts, by its class or by its numbers."""
        if self.frame:
            numbers = [each.numbers() for each in self.frame.columns.values() if each.values.is_number]
            counted = sum(
                bool((values >= 0).all() and (values == values.round()).all()) for values in numbers
            )
            return counted >= 2 and 2 * counted > len(numbers)
        if not self.dataset:
            return False
        if self.dataset.counts_assay:
            return True
        matrices = (matrix_of(self.dataset.assays[name]) for name in self.dataset.likely_counts())
        is_lone = self.r_class is not None and not self.r_class.marks
        return any(matrix is None or not is_lone or matrix.holds_counts() for matrix in matrices)

    def column_names(self) -> list[str]:
        """Return the names of its columns of numbers, which may be samples."""
        if self.frame:
            return [name for name, each in self.frame.columns.items() if each.values.is_number]
        matrix = self.dataset and matrix_of(next(iter(self.dataset.assays.values()), Value(None)))
        return matrix.column_names if matrix else []

    def matrix(self, assay: Value, accessor: str) -> Matrix:
        """Read one of its assays, which R's call `accessor` gives for an object named `x`."""
        if found := matrix_of(assay):
            return found
        cause = "lie on disk, outside it" if is_on_disk(assay) else f"are a {assay.kind}, which is not known"
        export = f'as({accessor}, "dgCMatrix")' if self.holds_cells else f"as.matrix({accessor})"
        sheet = self.r_class and self.r_class.sheet
        raise DataError(
            f"The counts of {self.title} {cause}. Export them in R, with the packages that made the file: "
            f'{self.loading}; saveRDS({export}, "counts.rds")'
            + (f'; saveRDS({sheet}, "sheet.rds"). ' if sheet else ". ")
            + f"Then give counts.rds, with {'--cells' if self.holds_cells else '-s'} for the sheet."
        )

    def unknown(self, wanted: str, is_table: bool = False) -> DataError:
        """Return the error for an object of no known class, with R's line for the part that would do."""
        parts = {f"x@`{name}`": part for name, part in self.value.attributes.items()}
        parts |= {f"x$`{name}`": part for name, part in self.value.items.items()}
        if is_table:
            export = next((call for call, part in parts.items() if frame_of(part)), "as.data.frame(x)")
        else:
            matrices = {call: matrix for call, part in parts.items() if (matrix := matrix_of(part))}
            export = min(matrices, key=lambda call: not matrices[call].holds_counts(), default="as.matrix(x)")
        return DataError(
            f"{self.title} holds a {self.value.kind}, which deseq-mc cannot read as {wanted}. Export it in "
            f'R, with the package that made it: {self.loading}; saveRDS({export}, "exported.rds"). '
            "Then give exported.rds."
        )


@contextmanager
def reading(source_name: str) -> Iterator[None]:
    """Turn the faults of a file that is not as R writes it into one message."""
    try:
        yield
    except FAULTS as error:
        raise DataError(
            f"Cannot read {source_name} as a file of R ({error}). If it is cut short or "
            "damaged, copy it again; otherwise save the counts alone, with saveRDS."
        ) from error


def objects_in(source: Source) -> list[SavedObject]:
    """Read the file's objects. Those in a plain list count as objects too."""
    content, is_workspace = parse(source)
    file = "FILE" if source.name == STANDARD_INPUT else source.name
    saved = [SavedObject("", Value(content), source.name, f"x <- readRDS({file})")]
    if is_workspace:
        named = Value(content).items.items()
        saved = [SavedObject(n, v, source.name, f"load({file}); x <- `{n}`") for n, v in named]
    return [each for whole in saved for each in _opened(whole)]


def _opened(whole: SavedObject) -> list[SavedObject]:
    is_plain_list = whole.value.is_list and not whole.value.classes and not whole.r_class
    parts = [
        SavedObject(
            f"{whole.name}${name}".lstrip("$"), value, whole.source_name, f"{whole.loading}[[{number}]]"
        )
        for number, (name, value) in enumerate(whole.value.items.items() if is_plain_list else (), 1)
    ]
    return [part for part in parts if part.r_class] or [whole]


def counts_among(objects: list[SavedObject], names: Sequence[str], of_cells: bool = False) -> SavedObject:
    """Return the object that is named, or else the only one with raw counts."""
    if unknown := [name for name in names if name not in {each.name for each in objects}]:
        raise _no_such_object(objects, unknown[0])
    objects = [each for each in objects if each.name in names] or objects
    if len(objects) == 1:
        return objects[0]
    if len(names) > 1:
        raise DataError(f"--object names {listing(names)}. Name one object for the counts.")
    cells, sheets = [each for each in objects if each.holds_cells], _sheets(objects)
    others = [each for each in objects if each not in (*cells, *sheets) and each.holds_counts()]
    fitting = (cells or [each for each in others if not each.frame]) if of_cells else (others or cells)
    return _only(fitting, objects, "raw counts")


def table_among(objects: list[SavedObject], choice: ObjectChoice) -> SavedObject:
    """Return the object that describes samples or cells."""
    names, with_counts = choice
    if len(objects) == 1:
        return objects[0]
    sheets = _sheets(objects)
    frames = [each for each in objects if each.frame and (each in sheets or not each.holds_counts())]
    containers = [each for each in objects if each.dataset and each.dataset.samples.columns]
    named = [each for each in frames if each.name in names]
    if not named and not (with_counts and frames):
        named = [each for each in containers if each.name in names]
    return _only(named or sheets or frames or containers, objects, "a table of samples")


def _sheets(objects: list[SavedObject]) -> list[SavedObject]:
    """Return the data frames whose rows name the columns of another object."""
    columns = [set(names) for each in objects if len(names := each.column_names()) > 1]

    def describes(frame: Frame) -> bool:
        texts = (each.texts() for each in frame.columns.values() if not each.values.is_number)
        return any(
            2 * len(wanted.intersection(ids)) > len(ids)
            for ids in (frame.row_names, *texts)
            for wanted in columns
        )

    return [each for each in objects if each.frame and describes(each.frame)]


def _only(fitting: list[SavedObject], objects: list[SavedObject], content: str) -> SavedObject:
    source_name = objects[0].source_name if objects else "the file"
    if len(fitting) == 1:
        log.info(f"Took {fitting[0].title} for {content}.")
        return fitting[0]
    cause = (
        f"Several objects in {source_name} hold" if fitting else f"No object in {source_name} plainly holds"
    )
    raise DataError(f"{cause} {content}. Choose one with --object NAME: {_described(fitting or objects)}.")


def _no_such_object(objects: list[SavedObject], name: str) -> DataError:
    if len(objects) == 1 and not objects[0].name:
        return DataError(f"{objects[0].source_name} holds one object, which has no name. Leave out --object.")
    return DataError(f"The file has no object '{name}'. Choose --object from {_described(objects)}.")


def _described(objects: list[SavedObject]) -> str:
    tables_first = sorted(objects, key=lambda each: each.r_class is None)
    shown = [f"'{each.name}' ({each.value.kind})" for each in tables_first[:30]]
    return ", ".join(shown) + ", …" * (len(objects) > len(shown)) or "none, since it is empty"


def table_grid(source: Source, choice: ObjectChoice) -> Grid:
    """Read a data frame, or an object's table of its samples, as any other table of text."""
    with reading(source.name):
        saved = table_among(objects_in(source), choice)
        frame = saved.frame if saved.r_class is DATA_FRAME else saved.dataset and saved.dataset.samples
        if not frame or not frame.columns:
            raise saved.unknown("a table", is_table=True)
        grid = frame_grid(frame, saved.title, as_text=True)
        grid.object_name = None if choice.with_counts and not saved.frame else saved.name
        return grid
