"""From one upload's detections to a vehicle count for each site that it saw."""

import numpy as np

from cgrdqn.model.geodesy import pairs_within
from cgrdqn.model.settings import MODALITIES
from cgrdqn.wire import Upload
from cgrdqn_service.store.records import Definition


def count_vehicles(upload: Upload, definition: Definition) -> dict[str, int]:
    """A detection counts for the nearest site whose radius holds it.

    Both sensors see the same vehicles, so the count is the larger of theirs, not the sum. A site with no
    detection counts 0 if the drone was within one sigma of it; otherwise it was not seen, and is left out.
    """
    spec = definition.spec
    detections = [d for d in upload.detections if d.confidence >= spec.min_detection_confidence]
    radius_m = definition.site_radius_m
    view_m = min(spec.sensing.sigma_rgb_m, spec.sensing.sigma_lidar_m)
    points = np.array([*((d.lat, d.lon) for d in detections), (upload.lat, upload.lon)], np.float64)
    point, site, distance_m = pairs_within(points, definition.site_places, max(view_m, radius_m.max()))
    is_drone = point == len(detections)

    inside = np.flatnonzero(~is_drone & (distance_m <= radius_m[site]))
    inside = inside[np.argsort(distance_m[inside], kind="stable")]
    counted, nearest = np.unique(point[inside], return_index=True)
    modality = np.array([MODALITIES.index(detections[index].modality) for index in counted], np.int64)
    counts = np.zeros((len(spec.sites), len(MODALITIES)), np.int64)
    np.add.at(counts, (site[inside[nearest]], modality), 1)

    seen = np.union1d(site[inside[nearest]], site[is_drone & (distance_m <= view_m)])
    return {spec.sites[index].id: int(counts[index].max()) for index in seen}
