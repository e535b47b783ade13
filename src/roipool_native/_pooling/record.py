"""The base of the frozen dataclasses."""

from __future__ import annotations

from dataclasses import Field
from typing import Any, ClassVar


class Record:
    """Equality, hash and repr by field.

    `dataclass` would compile these anew for each class, at a tenth of the package's import time.
    """

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]

    def _fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def __eq__(self, other: Any) -> Any:
        return self._fields() == other._fields() if type(other) is type(self) else NotImplemented

    def __hash__(self) -> int:
        return hash(tuple(self._fields().values()))

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in self._fields().items())
        return f"{type(self).__qualname__}({fields})"
