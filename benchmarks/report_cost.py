"""CPU for a report, token check included, beside a bare FastAPI route. It needs wrk and redis-server.

Usage: python benchmarks/report_cost.py
"""

import json
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from fastapi import FastAPI
from serving import cpu_s, listening, served

DRONES, BATCH, GATEWAYS = 1_000, 100, 20
ROUNDS, SECONDS = 5, 3
CONNECTIONS = (32, 1)
STATE = {"lat": 52.435612, "lon": 13.543421, "north_m_s": 1.25, "east_m_s": -2.5, "battery_pct": 81.5}
REPORT = STATE | {"load": 0.42, "level": 2, "uploads_sent": 1234, "boot": 1, "seq": "SEQ"}
WRK = """
local requests, seq, turn = {%s}, %d, 0
function request()
  seq, turn = seq + 1, turn %% #requests + 1
  local path, token, body = unpack(requests[turn])
  local headers = {Authorization = 'Bearer ' .. token, ['Content-Type'] = 'application/json'}
  return wrk.format('POST', path, headers, (body:gsub('"SEQ"', seq)))
end
"""

bare = FastAPI()


@bare.post("/bare")
async def nothing() -> dict[str, bool]:
    """It is sent the same request as a report, and reads none of it."""
    return {"accepted": True}


def load(port: int, requests: list[tuple[str, str, object]], connections: int, run: int) -> int:
    """How many were answered. Every report is newer than the last, so every one is stored."""
    table = ",".join(f"{{'{path}', '{token}', '{json.dumps(body)}'}}" for path, token, body in requests)
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as script:
        print(WRK % (table, run * 10**7), file=script, flush=True)
        command = [
            "wrk",
            "-t1",
            f"-c{connections}",
            f"-d{SECONDS}",
            "-s",
            script.name,
            f"http://127.0.0.1:{port}",
        ]
        said = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "Non-2xx" not in said, said
    return int(re.search(r"(\d+) requests in", said)[1])


def main() -> None:
    bare_command = ["-m", "uvicorn", "report_cost:bare", "--app-dir", str(Path(__file__).parent)]
    with (
        served() as live,
        listening([sys.executable, *bare_command, "--log-level", "error"]) as (bare_port, _, bare_process),
    ):
        # No decision falls in a measurement, but once in five minutes.
        live.call("PUT", "/v1/fleets/f", {"sites": [{"id": "s", "lat": 0, "lon": 0}], "slot_s": 300})
        single = [
            (f"/v1/fleets/f/drones/d{n}/reports", live.token("drone", fleet="f", drone=f"d{n}"), REPORT)
            for n in range(DRONES)
        ]
        batches = [
            (
                "/v1/fleets/f/reports",
                live.token("gateway", fleet="f"),
                {"reports": [REPORT | {"drone": f"d{(g * BATCH + n) % DRONES}"} for n in range(BATCH)]},
            )
            for g in range(GATEWAYS)
        ]
        cases = {
            "bare route": (bare_port, bare_process, [("/bare", *single[0][1:])], 1),
            "one report": (live.port, live.service, single, 1),
            f"batch of {BATCH}": (live.port, live.service, batches, BATCH),
        }
        run = 0
        for connections in CONNECTIONS:
            costs_us: dict[str, list[tuple[float, float]]] = {name: [] for name in cases}
            for _ in range(ROUNDS):
                for name, (port, process, requests, reports) in cases.items():
                    before, run = (cpu_s(process), cpu_s(live.store)), run + 1
                    count = load(port, requests, connections, run) * reports
                    own, store = cpu_s(process) - before[0], cpu_s(live.store) - before[1]
                    costs_us[name].append((own / count * 1e6, store / count * 1e6 * (port == live.port)))
            print(f"\n{connections} connections, median of {ROUNDS} rounds, CPU for each report")
            medians = {
                name: [*map(statistics.median, zip(*costs, strict=True))] for name, costs in costs_us.items()
            }
            for name, (own, store) in medians.items():
                unit = medians["bare route"][0]
                shown = (f"{cost_us:7.1f} us {cost_us / unit:5.2f}x" for cost_us in (own, own + store))
                print(f"{name:14}" + "   with Redis".join(shown))


if __name__ == "__main__":
    main()
