"""Each Lua script, and the type of its result. A reply is parsed here and nowhere else.

A script returns a verdict, then its other values. `Connection.run` raises for a verdict that is a refusal.
"""

import hashlib
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Annotated, Any, Generic, Literal, NamedTuple, TypeVar

from pydantic import BeforeValidator, PlainValidator, TypeAdapter
from pydantic_core import from_json
from redis.exceptions import NoScriptError

from cgrdqn_service.store.keys import STORE_KEY

Result = TypeVar("Result")
_LUA = files(__package__) / "lua"
_SOURCES: list[str] = []
_TEXT = BeforeValidator(bytes.decode)


class Script(Generic[Result]):
    def __init__(self, path: str, result: type[Result], *helpers: str, is_timed: bool = True) -> None:
        """A script that is not timed has neither the time, the prelude nor `helpers`."""
        parts = ("server/time", "prelude", *helpers, path) if is_timed else (path,)
        self.source = "".join((_LUA / f"{name}.lua").read_text("utf-8") for name in parts)
        self.sha = hashlib.sha1(self.source.encode(), usedforsecurity=False).hexdigest()
        self.parse, self.is_timed = TypeAdapter(result).validate_python, is_timed
        _SOURCES.append(self.source)


async def forget_run(redis: Any) -> None:
    """Tell the scripts that this may be another run of Redis, which they cannot see if INFO is denied."""
    await redis.hdel(STORE_KEY, "run")


async def evaluate(redis: Any, script: Script[Any], keys: Sequence[str], *args: str | bytes | int) -> Any:
    """Run a script and return its raw reply. A Redis that lacks it is taken to have restarted."""
    try:
        return await redis.evalsha(script.sha, len(keys), *keys, *args)
    except NoScriptError:
        await forget_run(redis)
        async with redis.pipeline(transaction=False) as batch:
            for source in _SOURCES:
                batch.script_load(source)
            await batch.execute()
        return await redis.evalsha(script.sha, len(keys), *keys, *args)


class Changed(NamedTuple):
    verdict: Annotated[Literal["ok", "stale"], _TEXT]
    """`stale` if what the caller had read has changed since. Then nothing was written."""


class Put(NamedTuple):
    verdict: str
    is_retention_shorter: bool


class Trimmed(NamedTuple):
    verdict: str
    keys_done: int


DecisionVerdict = Literal["ok", "taken", "late", "held", "claimed_by_another", "stale"]
"""`taken`: already committed. `late`: not the next slot. `held`: earlier leases may still be running.
`claimed_by_another`: another replica is deciding it. `stale`: the fleet's spec changed meanwhile."""


class Decided(NamedTuple):
    verdict: Annotated[DecisionVerdict, _TEXT]
    has_scans: bool = False
    """Whether the slot was committed, and the fleet has scans that wait to be fused."""


class Grant(NamedTuple):
    """A drone's committed level for one slot."""

    level: int
    reason: str


class Receipt(NamedTuple):
    """What became of one report."""

    outcome: str
    """`accepted`, `repeat`, `late`, `superseded`, `contested`, or `full` if the fleet has no room for it."""
    this_slot: Grant | None = None
    next_slot: Grant | None = None


@cache  # A batch has a thousand lines, but few that differ.
def _receipt(line: bytes) -> Receipt:
    outcome, *grants = line.decode().split(",")
    fields = (grant.partition(" ") for grant in grants)
    return Receipt(outcome, *(Grant(int(level), reason) if level else None for level, _, reason in fields))


class Reported(NamedTuple):
    verdict: str
    now_ms: int
    epoch_ms: int
    slot_ms: int
    receipts: Annotated[list[Receipt], PlainValidator(lambda text: list(map(_receipt, text.split(b"\n"))))]


UploadVerdict = Literal["accepted", "repeat", "full"]


class Uploaded(NamedTuple):
    verdict: str
    each: list[Annotated[UploadVerdict, _TEXT]]


class Booted(NamedTuple):
    verdict: str
    boot: int


class Offered(NamedTuple):
    verdict: Annotated[
        Literal["wanted", "queued", "repeat", "low_confidence", "low_gain", "backlog", "queue_full"], _TEXT
    ]
    backlog: int


def _pairs(flat: list[bytes]) -> dict[bytes, bytes]:
    return dict(zip(flat[::2], flat[1::2], strict=True))


class Read(NamedTuple):
    verdict: str
    now_ms: int
    epoch_ms: int
    fields: list[bytes | None]
    hashes: list[Annotated[dict[bytes, bytes], PlainValidator(_pairs)]]


class Claimed(NamedTuple):
    verdict: Annotated[DecisionVerdict, _TEXT]
    read: Read | None = None
    histories: bytes = b"[]"
    ended_inputs: bytes | None = None


class UnfusedSlot(NamedTuple):
    slot: int
    arrivals: int
    """How many scans the slot has had. If this grows during fusion, the slot is fused again."""
    entries: list[bytes]


class Unfused(NamedTuple):
    verdict: str
    slots: list[UnfusedSlot]


class Histories(NamedTuple):
    verdict: str
    entries: Annotated[list[list[Any]], PlainValidator(lambda text: from_json(text))]


class RollCall(NamedTuple):
    verdict: str
    others: list[str]


class Alive(NamedTuple):
    verdict: str
    fleets: list[str]
    policy_by_replica: list[tuple[str, str]]


class SortiesRead(NamedTuple):
    verdict: str
    run: str
    plan_version: str
    plan: bytes
    ledger_version: str
    ledger: bytes


PUT_FLEET, READ_FLEET = Script("fleets/put", Put), Script("fleets/read", Read)
AMEND_FLEET = Script("fleets/amend", Changed)
SET_FIELD, SET_OVERRIDES = Script("fleets/set", Changed), Script("fleets/set_overrides", Changed)
SET_WEATHER = Script("fleets/set_weather", Changed)
CLOSE_FLEET, FORGET_FLEET = Script("fleets/close", Changed), Script("fleets/forget", Changed, "outbox/shared")
CLAIM, COMMIT = Script("decisions/claim", Claimed), Script("decisions/commit", Decided)
BOOT, REMOVE_DRONE = Script("drones/boot", Booted), Script("drones/remove", Changed)
REPORT, UPLOAD = Script("drones/report", Reported), Script("drones/upload", Uploaded)
FLAG = Script("drones/flag", Changed)
OFFER_FRAME, FINISH_FRAME = Script("perception/frame", Offered), Script("perception/finish", Changed)
READ_UNFUSED, SAVE_FUSED = Script("perception/unfused", Unfused), Script("perception/fused", Changed)
READ_SORTIES, SAVE_SORTIES = Script("sorties/read", SortiesRead), Script("sorties/save", Changed)
CHECK_IN = Script("sorties/check_in", Changed)
PUT_TOKEN = Script("put_token", Changed)
READ_HISTORIES, HEARTBEAT = Script("histories", Histories, is_timed=False), Script("heartbeat", Alive)
ADD_AUDIT_ENTRY, SET_POLICIES = Script("audit", Changed), Script("policies", Changed)
POST, POST_HOURS, SETTLE, ERASE = (
    Script(f"outbox/{name}", Changed, "outbox/shared") for name in ("post", "hours", "settle", "erase")
)
BIND, ROLL_CALL = Script("outbox/bind", Changed), Script("outbox/roll_call", RollCall)
TRIM = Script("trim", Trimmed)
SET_CLOCK = Script("server/set_clock", int, is_timed=False)
DENIED = Script("server/denied", list[bytes], is_timed=False)
