"""The flow model's constants. An `_SD` is a standard deviation of log flow, and an `_H` its reach in hours.

docs/design/estimates.md says what they were tuned on.
"""

LEVEL_SD = 0.45
"""How far a site's flow lies from its typical day, before anything is counted."""
SHAPE_SD, SHAPE_H = 0.2, 3.5
"""How far its shape of day lies from the one that it starts from."""
SWING_SD = 0.2
"""How much flatter or more peaked that shape is."""
STREET_SD = 0.4
"""How far the truth lies from a typical day towards a city street's."""
RIPPLE_SD = 0.04
"""What sets one bin apart from its neighbours every day, such as a school's bell."""
DAY_TYPE_SD, DAY_TYPE_H = 0.15, 2.5
WEEKDAY_SD, WEEKDAY_H = 0.03, 8.0
TODAY_SD, TODAY_H = 0.03, 2.0
DAY_OFF_SD = 0.03
"""How much any one day looks like a day off."""
QUIET_POWER = 0.3
"""Quiet hours vary more: deviations grow as this power of the day's mean flow over theirs."""

JITTER_SD = 0.03
"""What a whole bin's count varies by beyond Poisson chance."""
SIGNAL_S = 10.0
"""Signals add this, over the seconds watched, to the relative variance of a short look."""
ROUGHNESS_BINS, LEAST_ROUGHNESS = 7, 0.8
"""A day's own scatter scales that noise. It is diluted by this many ordinary bins, and has a floor."""

SAME_WEEKDAY, OTHER_DAY_TYPE = 4.0, 0.01
"""The weights of other days, against 1 for another day of the same type."""
HALF_LIFE_DAYS = 30.0

SURPRISE_H, SURPRISE_BINS = 2.0, 3
"""Surprise is the mean squared z-score of nearby counts, diluted by this many bins of none."""
SURPRISE_FROM, SURPRISE_GAIN = 2.25, 13.5
"""Each unit of it beyond the first figure adds the second to the factor on today's variance."""

TAIL = 1.75
"""Half a 90 % interval, in standard deviations: Student's t with 15 degrees of freedom."""
