"""Define a step's options once, for its command, `run` and the Python API.

Modules of options import nothing heavy, so that `--help` is fast.
"""

import math
from collections.abc import Callable, Collection
from dataclasses import Field, dataclass, field, fields
from typing import Any, ClassVar, NamedTuple, Self, dataclass_transform

from deseq_mc.errors import UsageError, listing

GENE_LIST = "gene_lists:read_gene_list"  # the `reader` of the options that list genes


class Option(NamedTuple):
    """What a field's annotation does not say about it."""

    help: str
    metavar: str | None = None
    choices: Collection[str] = ()
    limits: tuple[float, float] | None = None
    flags: tuple[str, ...] = ()  # where the flag is not the field's name
    values: int = 1  # how many words follow the flag
    repeatable: bool = False
    from_text: Callable[[Any], Any] | None = None  # turns what was typed into what Python passes
    reader: str | None = None  # of a file whose content Python passes: `module:function` in io/inputs


def option(help: str, metavar: str | None = None, default: Any = None, **details: Any) -> Any:
    """Define a field of `Options` that is also an option of the command line."""
    return field(default=default, metadata={"option": Option(help, metavar, **details)})


@dataclass_transform(kw_only_default=True, frozen_default=True)
class Options:
    """The base of a step's options: a frozen dataclass whose values are checked. None means not given."""

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True, eq=False, repr=False)(cls)

    def __post_init__(self) -> None:
        for each, details in self.definitions():
            value = getattr(self, each.name)
            if value is not None and details.choices:
                require_choice(flag_of(each.name), value, details.choices)
            if details.limits:
                for number in value if isinstance(value, tuple | list) else [value]:
                    require_range(flag_of(each.name), number, *details.limits)
            if details.repeatable and _is_single(value, details.values):
                object.__setattr__(self, each.name, [value])

    @classmethod
    def definitions(cls) -> list[tuple[Field[Any], Option]]:
        """List the fields that are options, each with its details."""
        return [(each, each.metadata["option"]) for each in fields(cls) if each.metadata]

    @classmethod
    def like(cls, name: str) -> Any:
        """Copy a field's definition, for use under another name or with None for not given."""
        original = cls.__dataclass_fields__[name]
        details = original.metadata["option"]
        return field(default=None, metadata={"option": details._replace(help=help_of(original, details))})

    @classmethod
    def taken_from(cls, other: "Options", **changes: Any) -> Self:
        """Make these options with the values that `other` has for the same names."""
        shared = {name: value for name, value in vars(other).items() if name in cls.__dataclass_fields__}
        return cls(**{name: value for name, value in shared.items() if value is not None} | changes)

    def given(self) -> dict[str, Any]:
        """Return the options that are not at their defaults."""
        values = ((each, getattr(self, each.name)) for each, _ in self.definitions())
        return {each.name: value for each, value in values if not _is_default(value, each.default)}


class MethodOptions(Options):
    """The options of a step with a `--method`, which `run` calls by another name."""

    method_flag: str = "--method"


def help_of(each: Field[Any], details: Option) -> str:
    """Return an option's help, with its default if that is worth showing."""
    is_shown = each.default not in (None, ()) and each.default is not False and "[default" not in details.help
    return details.help + f" [default: {each.default}]" * is_shown


def flag_of(name: str) -> str:
    """Spell a field's name as its flag."""
    return "--" + name.replace("_", "-")


def number_list(name: str, kind: type, example: str) -> Callable[[str], list[Any]]:
    """Make the `from_text` of an option that takes numbers between commas."""

    def parse(text: str) -> list[Any]:
        try:
            return [kind(part) for part in text.split(",")]
        except ValueError:
            numbers = "whole numbers" if kind is int else "numbers"
            raise UsageError(
                f"{flag_of(name)} cannot be '{text}'. Give {numbers}, as in {example}."
            ) from None

    return parse


def require_choice(option: str, value: object, choices: Collection[str]) -> None:
    """Refuse a value that is not one of the choices."""
    if value not in choices:
        raise UsageError(f"{option} cannot be '{value}'. Choose one of {listing(choices)}.")


def require_range(option: str, value: float | None, lowest: float, highest: float = math.inf) -> None:
    """Refuse a value outside the closed range, an infinite one and NaN. None means not given."""
    if value is not None and not (lowest <= value <= highest and value < math.inf):
        allowed = f"of {lowest:g} or more" if highest == math.inf else f"from {lowest:g} to {highest:g}"
        raise UsageError(f"{option} cannot be {value:g}. Give a number {allowed}.")


def _is_single(value: Any, words: int) -> bool:
    """In Python, one value of a repeatable option may come without a list around it."""
    return isinstance(value, str) if words == 1 else bool(value) and isinstance(value[0], str)


def _is_default(value: Any, default: Any) -> bool:
    if isinstance(value, Collection) and not isinstance(value, str):
        return default is not None and len(value) == 0
    return value is None or value == default
