"""From each upload's detections to a vehicle count for each site that it saw."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice

import numpy as np

from cgrdqn.model.settings import MODALITIES
from cgrdqn.perception.fusion.screening import NEVER_OVERCROWDED, overcrowded
from cgrdqn.protocol.uploads import Upload
from cgrdqn_service.fleet import Definition


def count_vehicles(uploads: Sequence[Upload], definition: Definition) -> list[dict[str, int]]:
    """Return each upload's counts by site. A detection counts for the nearest site whose radius holds it.

    Both sensors see the same vehicles, so the count is the larger of theirs, not the sum. A site with no
    detection counts 0 if the drone was within one sigma of it; otherwise it was not seen, and is left out.
    """
    spec = definition.spec
    sure = [[d for d in each.detections if d.confidence >= spec.min_detection_confidence] for each in uploads]
    points = [(each.lat, each.lon) for each in uploads] + [(d.lat, d.lon) for found in sure for d in found]
    distance_m = definition.site_places.distances_m(np.array(points, np.float64))
    from_drone_m, from_detection_m = distance_m[: len(uploads)], distance_m[len(uploads) :]
    in_view = from_drone_m <= min(spec.sensing.sigma_rgb_m, spec.sensing.sigma_lidar_m)
    from_detection_m[from_detection_m > definition.site_radius_m] = np.inf
    nearest = zip(
        from_detection_m.argmin(axis=1).tolist(), from_detection_m.min(axis=1).tolist(), strict=True
    )

    counted = []
    for found, seen in zip(sure, in_view, strict=True):
        placed = zip(islice(nearest, len(found)), found, strict=True)
        by_sensor = Counter((site, each.modality) for (site, metres), each in placed if metres < np.inf)
        counts = dict.fromkeys(seen.nonzero()[0].tolist(), 0)
        for (site, _), count in by_sensor.items():
            counts[site] = max(count, counts.get(site, 0))
        counted.append({spec.sites[site].id: count for site, count in sorted(counts.items())})
    return counted


def is_possible(upload: Upload, min_confidence: float) -> bool:
    """Return whether the vehicles that each sensor detected could all stand where it puts them."""
    sure = [d for d in upload.detections if d.confidence >= min_confidence]
    if len(sure) <= NEVER_OVERCROWDED:
        return True
    places = ([(d.lat, d.lon) for d in sure if d.modality == each] for each in MODALITIES)
    return not overcrowded([np.array(each, np.float64).reshape(-1, 2) for each in places]).any()
