"""What a model file can hold besides numbers, text and arrays."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any, ClassVar, Self


class Stored:
    """A frozen dataclass that a model file can hold, under the kind that `io.state.KINDS` gives it.

    docs/model-format.md fixes each kind's keys, and a test holds the classes to that. The keys are
    the names of the fields, so a class that renames a field overrides both methods.
    """

    __dataclass_fields__: ClassVar[dict[str, Any]]

    def to_dict(self) -> dict[str, Any]:
        """Its content by key: plain values, arrays and other stored objects."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        """The inverse of `to_dict`."""
        return cls(**saved)
