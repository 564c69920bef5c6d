// Decides which places the graph shows, and which of them share a card.

import { SIDES, byUrgency, distancesFrom, isFailing } from "./nodes.js";

const FIRST_PLACES_A_SIDE = 12;
const MOST_CARDS_IN_A_COLUMN = 10;
const CARDS_BESIDE_GROUPS = 7;
const MOST_GROUPS_IN_A_COLUMN = 4;
const MOST_URGENT_CARDS = 3;

/** A place is a node, or one of a column's trail. */
export const nodeOf = (place) => place.node ?? place;

/**
 * The root, its surroundings and all that was expanded since. `expansions` are each a place's key,
 * a side, and whether it is followed to the end. Without a root, everything is shown.
 */
export function shownPlaces({ root, all, byKey, near }, expansions) {
  const shown = new Set(root ? [root] : all);
  for (const side of root ? SIDES : []) {
    // All direct neighbours, then whole further steps for as long as they are few.
    let [frontier, number] = [[root], 0];
    while (frontier.length) {
      const next = [...new Set(frontier.flatMap((place) => near(place, side)))].filter(
        (place) => !shown.has(place),
      );
      if (number > 0 && number + next.length > FIRST_PLACES_A_SIDE) break;
      next.forEach((place) => shown.add(place));
      [frontier, number] = [next, number + next.length];
    }
  }
  for (const [key, side, toTheEnd] of expansions) {
    const from = byKey.get(key);
    if (!from) continue;
    const reached = toTheEnd ? distancesFrom([from], (place) => near(place, side)).keys() : near(from, side);
    for (const place of [from, ...reached]) shown.add(place);
  }
  return shown;
}

/**
 * The boxes for the places of one column. If they are many, those of one schema share a box.
 * The `pinned` and the first that fail keep their own, and so do the `favoured` while there is room.
 */
export function boxesOf(places, column, pinned, favoured) {
  const sorted = places.toSorted((a, b) => byUrgency(nodeOf(a), nodeOf(b)));
  const isUrgent = (node) => isFailing(node) || node.failed || node.effect === "breaks";
  const urgent = sorted.filter((place) => isUrgent(nodeOf(place))).slice(0, MOST_URGENT_CARDS);
  const alone = new Set(
    places.length <= MOST_CARDS_IN_A_COLUMN ? sorted : [...urgent, ...sorted.filter(pinned)],
  );
  const rest = () => sorted.filter((place) => !alone.has(place));
  const room = Math.max(0, CARDS_BESIDE_GROUPS - alone.size - groupsOf(rest()).length);
  for (const place of rest().filter(favoured).slice(0, room)) alone.add(place);
  return [...[...alone].map((place) => [place]), ...groupsOf(rest())].map((members) => ({
    column,
    places: members,
  }));
}

/** One for each schema, except that the smallest share one. */
function groupsOf(places) {
  const folderOf = ({ what, folder, env }) => `${what} ${folder} ${env}`;
  const groups = [...Map.groupBy(places, (place) => folderOf(nodeOf(place))).values()].sort(
    (a, b) => b.length - a.length,
  );
  if (groups.length > MOST_GROUPS_IN_A_COLUMN) groups.push(groups.splice(MOST_GROUPS_IN_A_COLUMN - 1).flat());
  return groups;
}
