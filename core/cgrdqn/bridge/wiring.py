"""One run of the bridge: opens the links or the log, runs until stopped, and returns a summary."""

import asyncio
import signal
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack, aclosing, closing
from pathlib import Path

from cgrdqn.bridge.gateway import Gateway
from cgrdqn.bridge.mavlink.links import is_link, open_link
from cgrdqn.bridge.mavlink.telemetry import POSITION_MESSAGES
from cgrdqn.bridge.mavlink.tlog import read_tlog
from cgrdqn.bridge.running import Playback, from_links, run_live, run_stepped
from cgrdqn.bridge.summary import Summary, not_drones, summarise
from cgrdqn.errors import InputError


async def run_bridge(
    connect: Sequence[str], gateway: Gateway, announce: Callable[[str], None], *, real_time: bool
) -> Summary:
    """Run until a signal comes or the log ends. `connect` is either links, or one log."""
    registry, source = gateway.registry, ", ".join(connect)
    stats, relays = registry.stats, registry.choices.relays
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    async with aclosing(gateway.connection), AsyncExitStack() as stack:
        for ending in signal.Signals:
            nohup = ending.name == "SIGHUP" and signal.getsignal(ending) == signal.SIG_IGN
            if ending.name in ("SIGINT", "SIGTERM", "SIGHUP") and not nohup:
                earlier = signal.signal(ending, lambda *_: loop.call_soon_threadsafe(stop.set))
                stack.callback(signal.signal, ending, earlier)
        if is_link(connect[0]):
            links = [stack.enter_context(closing(open_link(each, stats, relays))) for each in connect]
            for link in links:
                link.send_as(registry.choices.own_system)
            mode = "Shadow mode: nothing is sent." if relays is None else "Payloads will be switched."
            announce(f"Reading {source}. {mode} Ctrl-C stops.")
            await run_live(from_links(links), registry, gateway, stop)
        else:
            log = Playback(stack.enter_context(closing(read_tlog(Path(connect[0]), stats))), stop.set)
            await (run_live if real_time else run_stepped)(log, registry, gateway, stop)
    if not registry.by_system:
        others = f", only from: {', '.join(not_drones(registry))}" if registry.others else ""
        raise InputError(f"{source}: no heartbeat came from an aircraft{others}")
    if not gateway.fleet:
        first = next(iter(registry.by_system.values()))
        if first.telemetry.kinds_heard.isdisjoint(POSITION_MESSAGES):
            raise InputError(f"{source}: {first.id}: {'. Also, '.join(first.missing[:2])}")
        raise InputError(f"{source}: no drone got a fix, so the new fleet has no site. Give --sites")
    return summarise(gateway.fleet_id, gateway.fleet.spec, registry)
