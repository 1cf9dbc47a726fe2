"""Whether a Redis is set up so that the service can rely on it: the commands it allows, and eviction."""

from typing import Any

from redis.exceptions import ResponseError

from cgrdqn.errors import UnavailableError
from cgrdqn_service.store.keys import CANARY_KEYS, STORE_KEY, Keys
from cgrdqn_service.store.scripts import DENIED, evaluate

COMMANDS = {
    "": "EXEC MULTI TIME",
    "K": "DEL EXISTS GET HGETALL HKEYS HLEN HVALS MGET PERSIST SCARD SMEMBERS STRLEN UNLINK XLEN ZCARD",
    "K 1": (
        "DECRBY EXPIRE HDEL HEXISTS HGET HMGET HSCAN INCRBY LPUSH SADD SET SISMEMBER SREM XDEL "
        "XINFO|CONSUMERS ZREM ZSCORE"
    ),
    "K 1 1": (
        "GETRANGE HINCRBY HSET HSETNX LRANGE LTRIM SETRANGE XACK XGROUP|CREATE XGROUP|DELCONSUMER XPENDING "
        "XRANGE ZADD ZCOUNT ZRANGE ZRANGEBYSCORE ZREMRANGEBYLEX ZREMRANGEBYRANK ZREMRANGEBYSCORE ZREVRANGE "
        "ZRANGEBYLEX ZREVRANGEBYLEX ZREVRANGEBYSCORE"
    ),
    "K 1 1 1 1": "XADD XAUTOCLAIM XCLAIM",
    "GROUP 1 1 STREAMS K 1": "XREADGROUP",
    "1": "SCAN SCRIPT|LOAD",
    "1 0": "EVALSHA",
}
"""Every command that the service needs, by arguments that are valid for it. K is a key."""
_CALLS = [
    f"{name.replace('|', ' ')} {arguments}" for arguments, names in COMMANDS.items() for name in names.split()
]
ACL_ADVICE = "Allow +@all -@dangerous on ~cgrdqn:*"
_POLICY_ADVICE = "Set its maxmemory-policy to noeviction"


class UnfitError(UnavailableError):
    """The store answers, but its settings do not let the service keep its promises."""


async def check_commands(redis: Any) -> None:
    """Raise if the user may not run a command. A script that met one would stop half done."""
    if denied := await evaluate(redis, DENIED, [STORE_KEY, Keys("any").fleet], *_CALLS):
        names = b", ".join(denied).decode()
        raise UnfitError(f"the store does not let this user run {names:.300}. {ACL_ADVICE}")


async def check_eviction(redis: Any) -> None:
    """Raise if the store may evict keys that have no expiry, which all that the service keeps are."""
    try:
        memory = await redis.info("memory")
        policy, limit = memory["maxmemory_policy"], memory["maxmemory"]
    except (ResponseError, KeyError):
        await _check_canaries(redis)
        return
    if limit and policy.startswith("allkeys"):
        raise UnfitError(
            f"the store may evict fleets, tokens and audit logs, under {policy}. {_POLICY_ADVICE}"
        )


async def _check_canaries(redis: Any) -> None:
    """Notice eviction without INFO. The canaries are never used, so they are the first keys to go."""
    if not await redis.hexists(STORE_KEY, "canaries"):
        async with redis.pipeline(transaction=False) as batch:
            for key in CANARY_KEYS:
                batch.set(key, 1)
            await batch.execute()
        await redis.hset(STORE_KEY, "canaries", 1)
    elif await redis.exists(*CANARY_KEYS) < len(CANARY_KEYS):
        raise UnfitError(
            f"the store has evicted keys, so fleets, tokens or audit logs may be lost. {_POLICY_ADVICE}, "
            f"restore a backup if need be, then run HDEL {STORE_KEY} canaries"
        )
