"""From one upload's detections to a vehicle count for each site that it saw."""

from collections import Counter

import numpy as np

from cgrdqn.wire import Upload
from cgrdqn_service.store.records import Definition


def count_vehicles(upload: Upload, definition: Definition) -> dict[str, int]:
    """A detection counts for the nearest site whose radius holds it.

    Both sensors see the same vehicles, so the count is the larger of theirs, not the sum. A site with no
    detection counts 0 if the drone was within one sigma of it; otherwise it was not seen, and is left out.
    """
    spec = definition.spec
    detections = [d for d in upload.detections if d.confidence >= spec.min_detection_confidence]
    view_m = min(spec.sensing.sigma_rgb_m, spec.sensing.sigma_lidar_m)
    origin = [] if upload.lat is None else [(upload.lat, upload.lon)]
    if not detections and not origin:
        return {}
    points = np.array([*((d.lat, d.lon) for d in detections), *origin], np.float64)
    near, distance_m = definition.site_places.around(points, max(view_m, definition.site_radius_m.max()))
    if not len(near):
        return {}

    inside_m = np.where(distance_m <= definition.site_radius_m[near], distance_m, np.inf)[: len(detections)]
    nearest = zip(
        near[inside_m.argmin(axis=1)].tolist(), inside_m.min(axis=1).tolist(), detections, strict=True
    )
    by_sensor = Counter((site, detection.modality) for site, metres, detection in nearest if metres < np.inf)
    counts = dict.fromkeys(near[distance_m[-1] <= view_m].tolist() if origin else (), 0)
    for (site, _), count in by_sensor.items():
        counts[site] = max(count, counts.get(site, 0))
    return {spec.sites[site].id: count for site, count in sorted(counts.items())}
