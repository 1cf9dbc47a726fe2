"""What can be wrong with a drone, as operators are told it."""

from typing import Literal, Self

from pydantic import BaseModel

FaultKind = Literal[
    "not_running",
    "no_uploads",
    "shared_id",
    "boot_went_back",
    "upload_numbers",
    "bridge_fields",
    "excess_power",
    "impossible_scan",
    "stray_detections",
    "phantom_vehicles",
    "missed_vehicles",
]
FAULT_WORDS: dict[FaultKind, str] = {
    "not_running": "it has not been running at the level commanded",
    "no_uploads": "it says that it runs, but no usable upload has been arriving",
    "shared_id": (
        "two processes report under its id, or its seq went back, and only one gets each lease. "
        "Stop one of them, and take a new boot number at every start"
    ),
    "boot_went_back": (
        "it reports a lower boot number than one already heard, and gets no lease until that falls silent. "
        "Stop any second process under its id, and take boot numbers from the boots route"
    ),
    "upload_numbers": (
        "its upload numbers jumped or went back, so they were counted afresh. "
        "Number its uploads 1, 2, 3... under the boot that it reports"
    ),
    "bridge_fields": (
        "its own token sent a bridge's fields, so the report was refused. "
        "Leave them out, or give the bridge a gateway's token"
    ),
    "excess_power": "it claims more power than one drone may take. Check its unit_power_w",
    "impossible_scan": "it reports more vehicles than can stand on the ground, so its scans are set aside",
    "stray_detections": "it reports vehicles far from itself or from every site, so its scans are set aside",
    "phantom_vehicles": "it reports many vehicles that other drones do not see, so its scans are set aside",
    "missed_vehicles": "it misses the vehicles that other drones agree on, so its scans there are set aside",
}


class DroneFault(BaseModel):
    kind: FaultKind
    detail: str
    """The fault in words."""

    @classmethod
    def of(cls, kind: FaultKind) -> Self:
        return cls(kind=kind, detail=FAULT_WORDS[kind])
