"""One value of R: its class, slots, elements and vector."""

from functools import cached_property
from typing import Any

import numpy as np
from rdata.parser import RObject, RObjectType

from deseq_mc.io.r.parsing import NOTHING
from deseq_mc.io.tabular import limits

MISSING_INTEGER = np.iinfo(np.int32).min
NUMBER_TYPES = (RObjectType.INT, RObjectType.REAL)
NULL_SLOT = "\x01NULL\x01"  # the symbol that stands in a slot for NULL
OPERATORS = ("~", "+", "-", "*", ":", "/", "^", "|", "%in%")


class Value:
    """One value of R. What is absent is NULL, which is false and has no parts, so look-ups can be chained."""

    def __init__(self, node: RObject | None) -> None:
        node = node or NOTHING
        self._node = node.referenced_object or node
        self._type, self._content = self._node.info.type, self._node.value
        self._attributes = self._node.attributes
        self._compact = ""
        if self._type == RObjectType.ALTREP:
            self._open_compact(*self._content)

    def _open_compact(self, about: RObject, state: RObject, attributes: RObject) -> None:
        """R saves some vectors as a recipe: a range, numbers that are to be text, or a wrapped vector."""
        recipe, _, kind = Value(about).elements
        self._attributes, self._compact, self._content = attributes, recipe.symbol, Value(state)
        self._type = RObjectType(int(kind.vector[0]))
        if self._compact.startswith("wrap_"):
            wrapped = self._content.elements[0]
            self._compact, self._content = wrapped._compact, wrapped._content

    def __bool__(self) -> bool:
        return self._type != RObjectType.NILVALUE and self.symbol != NULL_SLOT

    def __getitem__(self, name: str) -> "Value":
        """Return an element of a list or an environment, as `x$name` does."""
        return self.items.get(name) or Value(None)

    def slot(self, *path: str) -> "Value":
        """Return a slot or attribute, as `x@a@b` does."""
        found = self.attributes.get(path[0]) or Value(None)
        return found.slot(*path[1:]) if path[1:] else found

    @cached_property
    def attributes(self) -> dict[str, "Value"]:
        """Its attributes or slots, by name."""
        return Value(self._attributes).items if self._attributes else {}

    @property
    def classes(self) -> list[str]:
        """The names in its attribute `class`."""
        return self.slot("class").texts()

    @property
    def symbol(self) -> str:
        """Its name if it is a symbol, and otherwise empty."""
        return str(self._content.value) if self._type == RObjectType.SYM else ""

    @property
    def is_list(self) -> bool:
        """Whether it is a list."""
        return self._type == RObjectType.VEC

    @property
    def is_number(self) -> bool:
        """Whether it holds plain numbers, not the codes of a factor or a date."""
        return self._type in NUMBER_TYPES and not {"factor", "Date", "POSIXct"} & set(self.classes)

    @property
    def is_logical(self) -> bool:
        """Whether it is a vector of TRUE and FALSE."""
        return self._type == RObjectType.LGL

    @property
    def is_vector(self) -> bool:
        """Whether it is a vector of numbers, logical values or texts."""
        return self._type in (*NUMBER_TYPES, RObjectType.LGL, RObjectType.STR)

    @property
    def kind(self) -> str:
        """Its class, or else its type, for messages."""
        plain = "list" if self.is_list else "vector" if self.is_vector else "value that is no table"
        return next(iter(self.classes), "matrix" if self.slot("dim") else plain)

    @property
    def elements(self) -> list["Value"]:
        """The elements of a list, in their order."""
        if self._type == RObjectType.LIST:
            return [Value(node) for _, node in self._content]
        return list(map(Value, self._content)) if self.is_list and not self._compact else []

    @cached_property
    def items(self) -> dict[str, "Value"]:
        """The elements by name. One without a name goes by its number."""
        if self._type == RObjectType.ENV:
            frames = [Value(self._content.frame), *Value(self._content.hash_table).elements]
            return {name: value for frame in frames for name, value in frame.items.items()}
        is_pairlist = self._type == RObjectType.LIST
        names = [Value(tag).symbol for tag, _ in self._content] if is_pairlist else self.slot("names").texts()
        items: dict[str, Value] = {}
        for number, value in enumerate(self.elements, 1):
            name = names[number - 1] if names else ""
            items[name if name and name not in items else f"{name}.{number}".lstrip(".")] = value
        return items

    @cached_property
    def vector(self) -> Any:
        """An array of numbers, with R's own marks for NA, or a list of texts with None for NA."""
        if not self._compact:
            return self._content if self.is_vector else np.empty(0)
        if self._compact == "deferred_string":
            return self._content.elements[0].texts()
        if self._compact not in ("compact_intseq", "compact_realseq"):
            raise ValueError(f"a vector is kept in the form '{self._compact}', which only R can unpack")
        length, start, step = self._content.vector
        limits.check_limit("a range in the file", int(length), limits.MOST_R_TEXTS, "values")
        return (start + step * np.arange(length)).astype(np.int32 if "int" in self._compact else float)

    def numbers(self) -> np.ndarray:
        """Return the vector with NaN for NA. Integers stay integers where none is missing."""
        values = np.asarray(self.vector)
        if values.dtype.kind == "i" and values.min(initial=0) == MISSING_INTEGER:
            return np.where(values == MISSING_INTEGER, np.nan, values)
        return values

    def texts(self) -> list[str]:
        """Return a vector as R would print it, with an empty text for NA."""
        if self._type == RObjectType.STR:
            return [text or "" for text in self.vector]
        if not self.is_vector:
            return []
        distinct, codes = np.unique(self.numbers(), return_inverse=True)
        texts = ["" if np.isnan(number) else self._number_text(number) for number in distinct.tolist()]
        return [texts[code] for code in codes.tolist()]

    @cached_property
    def levels(self) -> list[str]:
        """The levels of a factor or a logical vector, in R's order."""
        return ["FALSE", "TRUE"] if self.is_logical else self.slot("levels").texts()

    def _number_text(self, number: float) -> str:
        if self.levels:
            return self.levels[int(number) - (not self.is_logical)]
        if self.is_number or not np.isfinite(number):
            return f"{number:.15g}"
        return str(np.datetime64(int(number), "D" if "Date" in self.classes else "s"))

    def formula(self) -> str:
        """Write a formula out as text. Its calls are only spelled, never made."""
        if self._type != RObjectType.LANG:
            name = self.symbol
            return (
                f"`{name}`"
                if name and not name.replace(".", "_").isidentifier()
                else name or "".join(self.texts())
            )
        head, rest = map(Value, self._content)
        function, arguments = head.formula().strip("`"), [each.formula() for each in rest.elements]
        if function in OPERATORS:
            sign = function if function == ":" else f" {function} "
            return sign.join(arguments) if len(arguments) > 1 else f"{function} {arguments[0]}"
        return f"{function.removeprefix('(')}({', '.join(arguments)})"
