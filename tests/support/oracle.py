"""The formulas written out plainly, sharing no code with the product, and random snapshots to try them on."""

import math

import numpy as np
from pyproj import Geod

GEOD = Geod(ellps="WGS84")
FIDELITY = [0, 0.70, 0.88, 1.00]


def random_snapshot(seed, drones):
    """Drones in order of id. K binds in about half of them, and so does the power cap."""
    rng = np.random.default_rng(seed)
    lat, lon = rng.uniform(-70, 70), rng.uniform(-180, 180)
    spread_m = rng.choice([40, 90, 200])

    def place():
        x, y, _ = GEOD.fwd(lon, lat, rng.uniform(0, 360), spread_m * rng.random() ** 0.5)
        return {"lat": y, "lon": x}

    def drone(number):
        return {
            "id": f"d{number:02}",
            **(place() if rng.random() < 0.97 else {"lat": None, "lon": None}),
            "sensors": [["rgb"], ["lidar"], ["rgb", "lidar"], ["lidar", "rgb"]][rng.integers(4)],
            "unit_power_w": rng.uniform(7, 13),
            "battery_pct": rng.uniform(15, 100) if rng.random() < 0.8 else None,
            "load": rng.random(),
            "delivery": rng.uniform(0.6, 1),
            "level": int(rng.choice([0, 0, 1, 2, 3])),
            "silent": bool(rng.random() < 0.03),
        }

    k = int(rng.integers(1, drones + 1)) if rng.random() < 0.6 else drones
    snapshot = {
        "limits": {
            "max_active": k,
            "max_power_w": float(rng.uniform(5, 20) * k if rng.random() < 0.5 else 30 * k),
            "min_accuracy": float(rng.choice([0.6, 0.85, 0.85, 0.95])),
        },
        "confidence": {"rgb": rng.uniform(0.4, 1), "lidar": rng.uniform(0.7, 1)},
        "sites": [
            {
                "id": f"s{j}",
                **place(),
                "weight": rng.uniform(0.1, 3),
                "unmet_s": float(rng.choice([0, 30, 900])),
            }
            for j in range(rng.integers(1, 5))
        ],
        "drones": [drone(number) for number in range(drones)],
    }
    # A site that only warm drones could meet takes its turn over several slots, which has its own tests.
    warm = snapshot | {"drones": [drone | {"level": 1} for drone in snapshot["drones"]]}
    for site in snapshot["sites"]:
        if best_within_k(snapshot, site) < snapshot["limits"]["min_accuracy"] <= best_within_k(warm, site):
            site["unmet_s"] = 0
    return snapshot


def best_within_k(snapshot, site):
    def accuracy_of(chosen):
        return site_accuracy(snapshot, [3 * (drone in chosen) for drone in snapshot["drones"]], site)

    ranked = sorted(filter(may_fly, snapshot["drones"]), key=lambda drone: -accuracy_of([drone]))
    places = snapshot["limits"]["max_active"] if len(snapshot["sites"]) > 1 else len(ranked)
    return accuracy_of(ranked[:places] + [drone for drone in ranked if accuracy_of([drone]) < 0.1])


def quality(snapshot, drone, level, site, modality):
    if level == 0 or drone["lat"] is None:
        return 0.0
    if modality not in drone["sensors"]:
        modality = drone["sensors"][0]
    distance = GEOD.inv(drone["lon"], drone["lat"], site["lon"], site["lat"])[2]
    if distance > 240:
        return 0.0
    return (
        snapshot["confidence"][modality]
        * FIDELITY[level]
        * (1 - (1 - drone["delivery"]) ** level)
        * (1 - 0.1 * drone["load"] ** 2)
        * (1 if drone["level"] else 0.7)
        * math.exp(-(distance**2) / (2 * 80**2))
    )


def omega(snapshot):
    odds = {modality: math.exp(5 * value) for modality, value in snapshot["confidence"].items()}
    return {modality: value / sum(odds.values()) for modality, value in odds.items()}


def weights(snapshot):
    return [
        site["weight"] / sum(other["weight"] for other in snapshot["sites"]) for site in snapshot["sites"]
    ]


def site_accuracy(snapshot, levels, site):
    pairs = list(zip(snapshot["drones"], levels, strict=True))
    return sum(
        share * (1 - math.prod(1 - quality(snapshot, drone, level, site, modality) for drone, level in pairs))
        for modality, share in omega(snapshot).items()
    )


def accuracy(snapshot, levels):
    sites = zip(weights(snapshot), snapshot["sites"], strict=True)
    return sum(weight * site_accuracy(snapshot, levels, site) for weight, site in sites)


def marginal_gain(snapshot, levels, n):
    on, off = list(levels), list(levels)
    on[n], off[n] = levels[n] or 3, 0
    return accuracy(snapshot, on) - accuracy(snapshot, off)


def power(snapshot, levels):
    return sum(level * drone["unit_power_w"] for drone, level in zip(snapshot["drones"], levels, strict=True))


def reward(snapshot, levels):
    limits = snapshot["limits"]
    shortfall = sum(
        weight * max(0, limits["min_accuracy"] - site_accuracy(snapshot, levels, site))
        for weight, site in zip(weights(snapshot), snapshot["sites"], strict=True)
    )
    return (
        0.6 * math.log(1 + accuracy(snapshot, levels))
        + 0.2 * sum(marginal_gain(snapshot, levels, n) for n, level in enumerate(levels) if level)
        - 0.4 * power(snapshot, levels) / limits["max_power_w"]
        - 10 * shortfall
    )


def may_fly(drone):
    charged = drone["battery_pct"] is None or drone["battery_pct"] >= 20
    return charged and drone["lat"] is not None and not drone["silent"]


def allowed(snapshot, levels):
    return (
        sum(level > 0 for level in levels) <= snapshot["limits"]["max_active"]
        and power(snapshot, levels) <= snapshot["limits"]["max_power_w"]
        and all(may_fly(drone) for drone, level in zip(snapshot["drones"], levels, strict=True) if level)
    )


def enumerate_best(snapshot, prices=None):
    """Scores all 4^N schedules, one array axis a drone. Returns the best, and whether it meets every site."""
    drones, limits = snapshot["drones"], snapshot["limits"]

    def over_all(combine, per_level):
        table = np.array(combine.identity, float)
        for n, drone in enumerate(drones):
            table = combine.outer(table, [per_level(n, drone, level) for level in range(4)])
        return table

    total = shortfall = guard = all_guard = 0
    for weight, site in zip(weights(snapshot), snapshot["sites"], strict=True):
        seen = 1
        for modality, share in omega(snapshot).items():
            misses = [[1 - quality(snapshot, d, level, site, modality) for level in range(4)] for d in drones]
            seen = seen - share * over_all(np.multiply, lambda n, _, level, misses=misses: misses[n][level])
        urgent = weight * min(4, 1 + site["unmet_s"] / 60)
        total = total + weight * seen
        shortfall = shortfall + weight * np.maximum(0, limits["min_accuracy"] - seen)
        guard, all_guard = guard + urgent * (seen >= limits["min_accuracy"]), all_guard + urgent

    watts = over_all(np.add, lambda _, drone, level: level * drone["unit_power_w"])
    value = 0.6 * np.log1p(total) - 0.4 * watts / limits["max_power_w"] - 10 * shortfall
    for n in range(len(drones)):
        value += 0.2 * (total - total.take([0], axis=n))
    if prices is not None:
        value += over_all(np.add, lambda n, _, level: prices[n][level])
    places = over_all(np.add, lambda _, drone, level: level and (1 if may_fly(drone) else 99))
    guard = np.where((places <= limits["max_active"]) & (watts <= limits["max_power_w"]), guard, -1)
    best = np.where(guard >= guard.max() - 1e-12, value, -np.inf).argmax()
    return [int(level) for level in np.unravel_index(best, value.shape)], guard.max() >= all_guard - 1e-12
