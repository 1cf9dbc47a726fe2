"""The simulation's ground truth, slot by slot. Training, evaluation and the HTTP fleet all use it."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

import numpy as np

from cgrdqn.model.arrays import Bools, Floats, Ints
from cgrdqn.model.energy import energy_aloft
from cgrdqn.model.outcome import Outcome, evaluate
from cgrdqn.model.settings import WEATHERS, Weather, WeatherName
from cgrdqn.model.state import Drones, FleetState, Sites, site_weights
from cgrdqn.model.weather import confidence_in, with_sun
from cgrdqn.world.data_files import TrackFile, WeatherFile
from cgrdqn.world.faults import Faults, Trouble
from cgrdqn.world.placement import draw_placement
from cgrdqn.world.scenario import Scenario
from cgrdqn.world.traffic import Traffic
from cgrdqn.world.vehicles.simulated import SimulatedVehicles
from cgrdqn.world.vehicles.truth import TrueVehicles

if TYPE_CHECKING:  # They load the table library, which a world without data files can do without.
    from cgrdqn.world.docks.airfield import Airfield, Dispatch
    from cgrdqn.world.track_replay import TrackReplay, Vehicles
    from cgrdqn.world.weather_replay import WeatherReplay

FIRST_VALIDATION_SEED = 900_000
FIRST_TEST_SEED = 1_000_000
LEAD_IN_SLOTS = 2
"""A new fleet reports in its first slot and gets leases in its second, so no scheduler can act in either."""

_START_HOURS: dict[WeatherName, tuple[float, float]] = {"dusk": (18, 20), "night": (22, 28)}
_DAYLIGHT_HOURS = (7, 17)


@dataclass(frozen=True)
class SlotResult:
    """One slot's true result: from true positions and loss rate, and the levels really run."""

    slot: int
    state: FleetState
    levels: Ints
    sensing: Ints
    """`levels`, but 0 where the payload is dead."""
    outcome: Outcome
    sensing_wh: float
    always_on_wh: float
    flight_wh: float


class World:
    """One episode's ground truth. Its random draws do not depend on the schedules, so runs can be paired."""

    def __init__(
        self,
        scenario: Scenario,
        seed: int,
        tracks_from_s: float | None = None,
        dispatch: "Dispatch | None" = None,
    ) -> None:
        """Recorded tracks play from `tracks_from_s`, or else from a moment that the seed draws.

        Docked drones fly the survey under `dispatch`. Without it they wait for sorties, through `airfield`.
        """
        rng, conditions = np.random.default_rng(seed), scenario.conditions
        self.scenario, self.seed = scenario, seed
        self.placement = draw_placement(scenario, rng)
        # Drawn as fractions, so that fixing the weather or the loss leaves the rest of the episode as it is.
        self.weather_name = conditions.weather[int(rng.random() * len(conditions.weather))]
        self.loss = conditions.loss[int(rng.random() * len(conditions.loss))]
        hour = rng.uniform(*_START_HOURS.get(self.weather_name, _DAYLIGHT_HOURS))
        self.start = conditions.start
        """In local time. None where the episode has no date."""
        self.weather_replay: WeatherReplay | None = None
        self.track_replay: TrackReplay | None = None
        self.airfield: Airfield | None = None
        if scenario.docks:
            began = self._open_docks(dispatch)
            hour = began.hour + began.minute / 60
        elif scenario.weather:
            self._follow_weather(scenario.weather)
        if self.start:
            hour = self.start.hour + self.start.minute / 60
        self.traffic = Traffic(self.placement, conditions.traffic_swing, hour, rng)
        self.vehicles: TrueVehicles = SimulatedVehicles(self.placement, self.traffic, seed)
        if scenario.tracks:
            self._play_tracks(scenario.tracks, tracks_from_s)
        self.site_ids = tuple(site.id for site in self.placement.sites)
        self._priority = np.array([site.priority for site in self.placement.sites])

        drones = len(self.placement.drone_ids)
        self.slot = 0
        self.battery_pct = self.placement.battery_pct
        self.load = np.zeros(drones)
        self.levels = np.zeros(drones, np.int64)
        """The levels really run in the previous slot."""
        self._back_at_s = np.zeros(drones)
        self.trouble = Trouble.at_start(
            scenario.faults, self.loss, drones, np.random.default_rng([seed, 0, 6])
        )
        self._has_faults = scenario.faults != Faults()
        self._begin_slot()

    def _follow_weather(self, source: WeatherFile) -> None:
        from cgrdqn.world.weather_replay import WeatherReplay

        weather_replay = WeatherReplay(source, self.placement.sites[0].lat, self.placement.sites[0].lon)
        rng = np.random.default_rng([self.seed, 0, 3])
        self.start = weather_replay.start(self.start, self.scenario.conditions.weather, rng)
        if self.start:
            self.weather_replay, self.weather_name = weather_replay, weather_replay.name_at(self.start)

    def _open_docks(self, dispatch: "Dispatch | None") -> datetime:
        """Set up the airfield, and return the survey's local time. A named weather keeps its own light."""
        from cgrdqn.world.docks.opening import draw_start_s, open_airfield
        from cgrdqn.world.surveying import survey_problem
        from cgrdqn.world.weather_replay import WeatherReplay

        scenario, site = self.scenario, self.placement.sites[0]
        problem = replace(survey_problem(scenario, self.seed, self.weather_name), loss=self.loss)
        replay = WeatherReplay(scenario.weather, site.lat, site.lon) if scenario.weather else None
        if not (self.start or replay):
            problem = replace(problem, forecast=[(0, self._weather_now())])

        def suits(time: datetime) -> bool:
            return not replay or replay.name_at(time) in scenario.conditions.weather

        rng = np.random.default_rng([self.seed, 0, 3])
        start_s = self.start.timestamp() if self.start else draw_start_s(scenario, problem, suits, rng)
        self.airfield = open_airfield(scenario, problem, self.seed, start_s, dispatch)
        began = problem.local(self.airfield.now_s)
        if replay:
            self.weather_replay, self.start, self.weather_name = replay, began, replay.name_at(began)
        return began

    def _play_tracks(self, source: TrackFile, from_s: float | None) -> None:
        from cgrdqn.world.track_replay import track_replay_of
        from cgrdqn.world.vehicles.recorded import RecordedVehicles

        self.track_replay = track_replay_of(source, self.placement.sites)
        if from_s is None:
            from_s = np.random.default_rng([self.seed, 0, 4]).uniform(0, self.track_replay.tracks.duration_s)
        self._tracks_from_s = from_s
        self.vehicles = RecordedVehicles(self.track_replay, self.placement, from_s)
        self._is_counted = np.array([site.hourly_vph is not None for site in self.placement.sites])

    @property
    def time_s(self) -> float:
        """The middle of the current slot, which stands for all of it."""
        return (self.slot + 0.5) * self.scenario.slot_s

    @property
    def on_station(self) -> Bools:
        return self._back_at_s <= 0

    def sites(self, unmet_s: Floats) -> Sites:
        return Sites(self.site_ids, self.placement.site_position, self._weight, unmet_s)

    def true_state(self) -> FleetState:
        placement, count = self.placement, len(self.levels)
        drones = Drones(
            ids=placement.drone_ids,
            position=self.position,
            velocity_m_s=self.velocity_m_s,
            sensors=placement.sensors,
            unit_power_w=placement.unit_power_w,
            battery_pct=self.battery_pct,
            load=self.load,
            load_trend=np.zeros(count),
            delivery=(1 - self.trouble.loss) * self.trouble.working,
            delivery_evidence=np.full(count, np.inf),
            level=self.levels,
            silent=np.zeros(count, np.bool_),
        )
        return FleetState(drones, self.sites(np.zeros(len(self.site_ids))), self.confidence, self.scenario)

    def powered(self, leased: Ints) -> Ints:
        """Return (N,) the levels that the drones run in this slot, and report, given their leases."""
        return leased * (self.on_station & self.trouble.powered)

    def run_slot(self, leased: Ints) -> SlotResult:
        """Run the current slot at the leased levels, and begin the next."""
        airframe, slot_s = self.scenario.airframe, self.scenario.slot_s
        state, levels = self.true_state(), self.powered(leased)
        energy = energy_aloft(
            np.where(self.on_station, slot_s, 0.0),
            state.resource[levels],
            state.drones.unit_power_w,
            self.scenario.sensing,
            airframe.hover_power_w,
        )
        sensing_wh, always_on_wh, flight_wh = (float(wh.sum()) for wh in energy)
        if self.airfield:
            flight_wh = self.airfield.advance(slot_s, energy.sensing_wh * 3600 / slot_s, self.trouble)
        else:
            self.battery_pct = np.maximum(0, self.battery_pct - airframe.drained_pct(energy))
        sensing, outcome = levels * self.trouble.working, evaluate(state, levels)
        result = SlotResult(self.slot, state, levels, sensing, outcome, sensing_wh, always_on_wh, flight_wh)

        demand = state.resource[levels] / state.resource[-1]
        self.load = demand + (self.load - demand) * np.exp(-slot_s / airframe.load_time_constant_s)
        self.levels = levels
        self.slot += 1
        if self._has_faults:
            self.trouble = self.trouble.after(slot_s, np.random.default_rng([self.seed, self.slot, 6]))
        self._begin_slot()
        return result

    def _recharge(self) -> None:
        """Bring back the drones that have recharged, and send away those at their reserve."""
        back = ~self.on_station & (self.time_s >= self._back_at_s)
        self.battery_pct = np.where(back, 100, self.battery_pct)
        self._back_at_s = np.where(back, 0, self._back_at_s)
        leaving = self.on_station & (self.battery_pct <= self.scenario.limits.battery_reserve_pct)
        self._back_at_s = np.where(leaving, self.time_s + self.scenario.airframe.recharge_s, self._back_at_s)

    def _begin_slot(self) -> None:
        if self.airfield:
            self.battery_pct = self.airfield.battery_pct
            self._back_at_s = np.where(self.airfield.on_station, 0, np.inf)
            self.position, self.velocity_m_s = self.airfield.motion()
        else:
            self._recharge()
            self.position, self.velocity_m_s = self.placement.flight(self.time_s)
        self.position[~self.on_station] = np.nan
        self.flow_vph = self.traffic.flow_vph(self.time_s)
        if self.track_replay:
            tracked_vph = self.track_replay.flow_vph(self._tracks_from_s + self.time_s)
            self.flow_vph = np.where(self._is_counted, self.flow_vph, tracked_vph)
        self._weight = site_weights(self._priority, self.flow_vph)
        if self.slot == 0 or self.start:
            self.weather = self._weather_now()
            self.confidence = confidence_in(self.weather, self.scenario.confidence)

    def _weather_now(self) -> Weather:
        weather, start = (
            WEATHERS[self.weather_name].model_copy(update=self.scenario.conditions.air),
            self.start,
        )
        if start is None:
            return weather
        if self.weather_replay:
            return self.weather_replay.weather_at(start.astimezone(UTC) + timedelta(seconds=self.time_s))
        sunless = weather.model_copy(update={"sun_elevation_deg": None})
        site = self.placement.sites[0]
        return with_sun(sunless, site.lat, site.lon, start + timedelta(seconds=self.time_s))

    def tracked_vehicles(self) -> "Vehicles | None":
        """Return every recorded vehicle now, with its id and speed. None without tracks."""
        return self.track_replay.vehicles(self._tracks_from_s + self.time_s) if self.track_replay else None

    def sightings(self, levels: Ints, *, everywhere: bool = False) -> "Sightings":
        """Draw which sensor detects which vehicle now, from the quality at that vehicle's distance.

        The vehicles are those at sites. `everywhere` adds the rest, whose site is -1.
        """
        rng = np.random.default_rng([self.seed, self.slot, 1])
        ids, position, site = self.vehicles.present(self.time_s)
        kept = everywhere | (site >= 0)
        ids, position, site = ids[kept], position[kept], site[kept]
        targets = Sites((), position, np.zeros(len(site)), np.zeros(len(site)))
        on_at = np.where(levels[:, None] > 0, self.position, np.nan)  # No pairs for those that are off.
        state = self.true_state().with_drones(delivery=np.ones(len(levels)), position=on_at)
        coverage = replace(state, sites=targets).coverage
        chance = coverage.at(levels * self.trouble.working) * self.placement.sensors[coverage.drone]
        pair, modality = np.nonzero(rng.random(chance.shape) < chance)
        drone, vehicle = coverage.drone[pair], coverage.site[pair]
        return Sightings(site, position, drone, vehicle, modality, chance[pair, modality], ids)


@dataclass(frozen=True)
class Sightings:
    """V true vehicles and D detections of them. Positions are exact, and no detection is false."""

    vehicle_site: Ints
    vehicle_position: Floats
    drone: Ints
    vehicle: Ints
    modality: Ints
    confidence: Floats
    vehicle_id: Ints
