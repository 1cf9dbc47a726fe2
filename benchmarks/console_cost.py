"""What the console costs a browser for each slot, by the fleet's size. It needs chromium and redis-server.

Usage: python benchmarks/console_cost.py
"""

import shutil
import statistics

from fleets import grid
from playwright.sync_api import Page, sync_playwright
from serving import TOKEN, Served, served

from cgrdqn.world.world import FIRST_TEST_SEED, World
from cgrdqn_drones import messages
from cgrdqn_drones.specs import fleet_spec

SIZES, LEAD_IN, SLOTS = (20, 200, 1_000), 20, 10
FRAME_GAPS_MS = """() => new Promise((done) => {
  const gaps = [], ground = document.querySelector('.ground');
  const frame = (last) => requestAnimationFrame((now) => {
    gaps.push(now - last);
    const keyCode = gaps.length % 60 < 30 ? 37 : 39;
    if (gaps.length % 15 == 1) ground.dispatchEvent(new KeyboardEvent('keydown', {keyCode, bubbles: true}));
    gaps.length < 180 ? frame(now) : done(gaps);
  });
  ground.focus();
  requestAnimationFrame(frame);
})"""


def measure(live: Served, page: Page, drones: int) -> tuple[float, float]:
    """The main thread's milliseconds for a new slot, and frames a second while the map pans."""
    world, fleet = World(grid(drones, "day"), FIRST_TEST_SEED), f"/v1/fleets/f{drones}"
    live.call("PUT", fleet, fleet_spec(world, "cgr-dqn", stepped=True).model_dump())
    held = [0] * drones

    def step() -> None:
        state = world.run_slot(world.levels).state.drones
        reports = [
            messages.drone_state(state, n).model_dump()
            | {"drone": name, "boot": 1, "seq": world.slot, "level": held[n]}
            for n, name in enumerate(state.ids)
        ]
        replies = live.call("POST", f"{fleet}/reports", {"reports": reports})["replies"]
        held[:] = [reply["leases"][-1]["level"] if reply["leases"] else 0 for reply in replies]
        live.call("POST", f"{fleet}/step")

    for _ in range(LEAD_IN):
        step()
    page.goto(f"http://127.0.0.1:{live.port}/console/#fleet=f{drones}&token={TOKEN}")
    page.wait_for_timeout(3_000)
    browser = page.context.new_cdp_session(page)
    browser.send("Performance.enable", {"timeDomain": "threadTicks"})

    def busy_ms() -> float:
        return 1000 * next(
            m["value"]
            for m in browser.send("Performance.getMetrics")["metrics"]
            if m["name"] == "TaskDuration"
        )

    before_ms = busy_ms()
    for _ in range(SLOTS):
        shown = page.inner_text(".top time")
        step()
        page.locator(".top time", has_not_text=shown).wait_for()
    return (busy_ms() - before_ms) / SLOTS, 1000 / statistics.fmean(page.evaluate(FRAME_GAPS_MS))


if __name__ == "__main__":
    with served() as running, sync_playwright() as playwright:
        chromium = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        least_ms = None
        for size in SIZES:
            with chromium.new_context(viewport={"width": 1366, "height": 768}) as context:
                slot_ms, rate = measure(running, context.new_page(), size)
            least_ms = least_ms or slot_ms
            print(
                f"{size:5} drones: {slot_ms:4.0f} ms a slot ({slot_ms / least_ms:.1f}x), {rate:.0f} frames/s"
            )
