// Moves drones' marks apart so that none hides another. Lengths are in pixels. Footprints are not moved.

const MOST_IN_CROWD = 40,
  ROUNDS = 12;

function nearest(point, others) {
  let best = { index: -1, gap: Infinity };
  others.forEach((other, index) => {
    const gap = other === point ? Infinity : point.distanceTo(other);
    if (gap < best.gap) best = { index, gap };
  });
  return best;
}

/** Returns the median distance from a site to its nearest neighbour, over at most 50 sites. */
export function medianGap(sites) {
  const every = Math.ceil(sites.length / 50);
  const gaps = sites.filter((_, index) => index % every === 0).map((site) => nearest(site, sites).gap);
  return gaps.sort((a, b) => a - b)[gaps.length >> 1];
}

/** Returns a dock's place, moved to the left of a site that would hide it. */
export function asideFrom(sites, dock, pin) {
  const { index, gap } = nearest(dock, sites);
  return gap < pin ? sites[index].add([-1.2 * pin, 0]) : dock;
}

/** Returns the drones' places, each moved just clear of the nearest site or dock, its label and the other drones. */
export function spreadOut(drones, sites, pin, labelled) {
  const crowds = new Map(),
    places = drones.map((drone) => drone.clone());
  for (const place of places) {
    const { index, gap } = nearest(place, sites);
    if (gap < 4 * pin) crowds.set(index, [...(crowds.get(index) ?? []), place]);
  }
  for (const [index, crowd] of crowds) {
    const site = sites[index];
    const label = labelled ? [-1.2, -0.6, 0, 0.6, 1.2].map((across) => site.add([across * pin, 0.7 * pin])) : [];
    fanOver(
      site,
      crowd.filter((place) => place.distanceTo(site) < 0.6 * pin),
      pin,
    );
    for (let round = 0; round < ROUNDS && crowd.length <= MOST_IN_CROWD; round++) {
      for (const place of crowd) {
        for (const other of crowd) if (other !== place) push(place, other, 0.92 * pin, 0.5);
        for (const fixed of label) push(place, fixed, 0.8 * pin, 1);
        push(place, site, 0.95 * pin, 1);
      }
    }
  }
  return places;
}

/** Places the drones that are right over a site in an arc above it, as they have no direction to be pushed in. */
function fanOver(site, overhead, pin) {
  const step = Math.min(1, 5.5 / overhead.length),
    radius = (0.95 * pin) / step;
  overhead.forEach((place, turn) => {
    const angle = step * (turn - (overhead.length - 1) / 2);
    Object.assign(place, site.add([radius * Math.sin(angle), -radius * Math.cos(angle)]));
  });
}

function push(place, from, room, share) {
  const gap = place.distanceTo(from);
  if (gap >= room) return;
  const away = gap ? place.subtract(from).divideBy(gap) : L.point(1, 0);
  Object.assign(place, place.add(away.multiplyBy(share * (room - gap))));
}
