"""Which policy this replica decides with, and how an admin changes that for all of them."""

import asyncio
import logging
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from itertools import groupby
from pathlib import Path

from cgrdqn.errors import ConflictError, InputError, NotFoundError
from cgrdqn.protocol.access import AuditEntry, Principal
from cgrdqn.protocol.policies import KeptPolicy, PolicyCheck, PolicyList, RollBack, UsePolicy
from cgrdqn.scheduling.policy import RETIRED, Policy
from cgrdqn_service.job_queue import JobQueue
from cgrdqn_service.store import Store
from cgrdqn_service.store.policies import NO_SUCH_POLICY

log = logging.getLogger(__name__)

MAX_POLICIES = 100
_MAX_ROLLBACKS = 20
_CHECK_TIMEOUT_S = 300


class PolicyKeeper:
    """Holds this replica's `current` policy, and edits the stored list that all replicas follow."""

    def __init__(self, store: Store, own: Policy) -> None:
        self._store, self._own, self._checks = store, own, JobQueue("policy checks")
        self.current = own
        self._followed: str | None = None
        self.has_caught_up = False
        """False until the store has been read once. Before that, `current` may be the wrong policy."""

    async def follow(self, digest: str | None) -> None:
        """Switch to this policy, or with None to the replica's own. Decisions go on while it loads."""
        if digest == self._followed:
            return
        try:
            self.current = await self.get(digest) if digest else self._own
            log.info("deciding with policy %s", self.current.digest, extra={"event": "policy_loaded"})
        except (InputError, NotFoundError) as error:  # Another release may have added it.
            log.error(
                "staying on policy %s: %s", self.current.digest, error, extra={"event": "policy_refused"}
            )
        self._followed = digest

    async def catch_up(self) -> None:
        await self.follow((await self.list()).in_use)
        self.has_caught_up = True

    async def get(self, digest: str) -> Policy:
        for policy in (self.current, self._own):
            if policy.digest == digest:
                return policy
        if digest in RETIRED:
            return await asyncio.to_thread(Policy, RETIRED[digest])
        content = await self._store.policies.content(digest)
        return await asyncio.to_thread(Policy, Path(f"policy {digest}"), content)

    async def list(self) -> PolicyList:
        return (await self._store.policies.get())[0]

    async def add(self, content: bytes, by: Principal) -> KeptPolicy:
        await self._store.connection.ping()  # No trial is worth running if its result cannot be kept.
        async with self._checks.turn():
            check = await _check_in_subprocess(content)
        entry = await self._store.audit.entry(by, "policy_added", f"policy {check.digest}", **dict(check))
        kept = KeptPolicy(**dict(check), added_by=by.name, added_at=entry.time)

        def add(listed: PolicyList) -> None:
            listed.policies = [*(other for other in listed.policies if other.digest != kept.digest), kept]
            if len(listed.policies) > MAX_POLICIES:
                raise ConflictError(f"there are already {MAX_POLICIES} policies, the limit. Remove one first")

        await self._change(add, entry, (kept.digest, content))
        return kept

    async def remove(self, digest: str, by: Principal) -> PolicyList:
        def remove(listed: PolicyList) -> None:
            if digest == listed.in_use:
                raise ConflictError("that policy is in use. Roll back, or use another, first")
            listed.policies.remove(_kept(listed, digest))
            listed.used = [used for used, _ in groupby(used for used in listed.used if used != digest)]

        entry = await self._store.audit.entry(by, "policy_removed", f"policy {digest}")
        return await self._change(remove, entry, (digest, b""))

    async def use(self, request: UsePolicy, by: Principal) -> PolicyList:
        def use(listed: PolicyList) -> None:
            if (failures := _kept(listed, request.digest).failures) and not request.despite_check:
                raise ConflictError(f"it failed its check: {'; '.join(failures)}")
            if listed.in_use != request.digest:
                listed.used = [*listed.used[-_MAX_ROLLBACKS:], request.digest]

        summary = f"policy {request.digest}" + (", despite its check" if request.despite_check else "")
        entry = await self._store.audit.entry(by, "policy_used", summary, request.reason)
        return await self._change(use, entry)

    async def roll_back(self, request: RollBack, by: Principal) -> PolicyList:
        digest = request.from_digest or (await self.list()).in_use

        def roll_back(listed: PolicyList) -> None:
            if not listed.used:
                raise ConflictError("there is nothing to roll back: each replica uses its own policy file")
            if listed.used.pop() != digest:
                raise ConflictError(f"policy {digest} is not the one in use")

        entry = await self._store.audit.entry(
            by, "policy_rolled_back", f"from policy {digest}", request.reason
        )
        return await self._change(roll_back, entry)

    async def _change(
        self, edit: Callable[[PolicyList], None], entry: AuditEntry, file: tuple[str, bytes] | None = None
    ) -> PolicyList:
        while True:
            listed, before = await self._store.policies.get()
            edit(listed)
            if await self._store.policies.replace(before, listed, entry, file):
                await self.follow(listed.in_use)
                return listed


def _kept(listed: PolicyList, digest: str) -> KeptPolicy:
    for policy in listed.policies:
        if policy.digest == digest:
            return policy
    raise NotFoundError(NO_SUCH_POLICY)


async def _check_in_subprocess(content: bytes) -> PolicyCheck:
    """Check a policy in a low-priority subprocess, so that a hang or crash costs no fleet a slot."""
    pipe = asyncio.subprocess.PIPE
    child = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-m", "cgrdqn.evaluation.policy_check", stdin=pipe, stdout=pipe, stderr=pipe
    )
    try:
        os.setpriority(os.PRIO_PROCESS, child.pid, min(19, os.getpriority(os.PRIO_PROCESS, 0) + 5))
        async with asyncio.timeout(_CHECK_TIMEOUT_S):
            result, complaint = await child.communicate(content)
    except TimeoutError:
        raise InputError(f"the policy's check did not end within {_CHECK_TIMEOUT_S} s") from None
    finally:
        with suppress(ProcessLookupError):
            child.kill()
        await child.wait()
    if child.returncode:
        last_line = complaint.decode(errors="replace").strip().rpartition("\n")[2]
        raise InputError(last_line[:300] or "the policy crashed its check")
    return PolicyCheck.model_validate_json(result)
