"""What each cause of a gap is called, wherever one is shown."""

from cgrdqn.protocol.flying.sorties import GapCause

GAP_WORDS: dict[GapCause, str] = {
    "wind": "too much wind",
    "rain": "too much rain",
    "temperature": "too hot or cold",
    "zone": "closed by a zone",
    "out_of_range": "out of range",
    "max_airborne": "too many aloft",
    "separation": "keeping drones apart",
    "too_few_drones": "too few drones",
}
