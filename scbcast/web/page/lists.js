// Groups and searches lists.

/**
 * Groups the items that have equal keys, in the order in which each key first appears.
 * @template T
 * @param {T[]} items
 * @param {(item: T) => string} keyOf
 */
export function groupBy(items, keyOf) {
  /** @type {Map<string, T[]>} */
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key)?.push(item);
  }
  return [...groups.values()];
}

/**
 * Returns the items whose text holds every word of the query, in any case.
 * @template T
 * @param {T[]} items
 * @param {string} query
 * @param {(item: T) => string} textOf
 */
export function search(items, query, textOf) {
  const words = query.toLowerCase().split(/\s+/);
  return items.filter((item) => {
    const text = textOf(item).toLowerCase();
    return words.every((word) => text.includes(word));
  });
}

/**
 * Returns whether a host list such as n[2-4,07],gpu1 has the name. It is not expanded, since it may be huge.
 * @param {string} list
 * @param {string} name
 */
export function isInHostList(list, name) {
  const entries = list.match(/(?:[^\s,[]|\[[^\]]*\])+/g) ?? [];
  return entries.some((entry) => fitsEntry(entry, name));
}

/** @type {(entry: string, name: string) => boolean} */
function fitsEntry(entry, name) {
  const [, prefix, ranges, rest] = /^([^[]*)\[([^\]]*)\](.*)$/s.exec(entry) ?? [];
  if (ranges === undefined) return entry === name;
  if (!name.startsWith(prefix)) return false;
  const tail = name.slice(prefix.length);
  const digits = /^\d*/.exec(tail)?.[0] ?? '';
  // Digits may also follow the bracket, so each length of the number gets a try.
  return [...digits].some((_, last) =>
    ranges.split(',').some((range) => isInRange(range.trim(), digits.slice(0, last + 1))) &&
    fitsEntry(rest, tail.slice(last + 1)));
}

/** @type {(range: string, digits: string) => boolean} */
function isInRange(range, digits) {
  const [from, to = from] = range.split('-');
  const number = Number(digits);
  return number >= Number(from) && number <= Number(to) && digits === String(number).padStart(from.length, '0');
}
