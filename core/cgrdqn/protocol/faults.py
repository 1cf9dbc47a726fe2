"""What can be wrong with a drone, as operators are told it."""

from typing import Literal, Self

from pydantic import BaseModel

FaultKind = Literal[
    "not_running",
    "no_uploads",
]
FAULT_WORDS: dict[FaultKind, str] = {
    "not_running": "it has not been running at the level commanded",
    "no_uploads": "it says that it runs, but no upload has been arriving",
}


class DroneFault(BaseModel):
    kind: FaultKind
    detail: str
    """The fault in words."""

    @classmethod
    def of(cls, kind: FaultKind) -> Self:
        return cls(kind=kind, detail=FAULT_WORDS[kind])
