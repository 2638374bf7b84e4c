// Formats numbers, times and lists of names for people to read.

const WHOLE = new Intl.NumberFormat('en');
const CLOCK = new Intl.DateTimeFormat('en', { timeStyle: 'medium', hourCycle: 'h23' });
const DAY = new Intl.DateTimeFormat('en', { month: 'short', day: 'numeric' });

/** @type {(value: number) => string} */
export const whole = (value) => WHOLE.format(value);

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? '' : 's'}`;

/** @type {(name: string) => string} */
export const spaced = (name) => name.replaceAll('_', ' ');

/** @type {(...parts: (string | false | null | undefined)[]) => string} */
export const dotted = (...parts) => parts.filter(Boolean).join(' · ');

/** @param {number} ms */
export function duration(ms) {
  if (ms <= 0) return '0 s';
  if (ms < 9.95) return `${ms.toFixed(ms < 1 ? 2 : 1)} ms`;
  if (ms < 999.5) return `${Math.round(ms)} ms`;
  if (ms < 9950) return `${(ms / 1000).toFixed(1)} s`;
  const seconds = Math.round(ms / 1000);
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (minutes === 0) return `${seconds} s`;
  if (hours === 0) return `${minutes} min ${seconds % 60} s`;
  return hours < 24 ? `${hours} h ${minutes % 60} min` : `${Math.floor(hours / 24)} d ${hours % 24} h`;
}

/** @param {number} bytes */
export function gibibytes(bytes) {
  const value = bytes / 2 ** 30;
  return `${value.toFixed(value < 10 ? 1 : 0)} GiB`;
}

/**
 * Formats a time of day, with its date unless that is today.
 * @param {string | number} time
 */
export function clock(time) {
  const date = new Date(time);
  const isToday = date.toDateString() === new Date().toDateString();
  return isToday ? CLOCK.format(date) : `${DAY.format(date)} ${CLOCK.format(date)}`;
}

/**
 * Folds n1, n2, n3, n5 into n[1-3,5], which `score` accepts.
 * @param {string[]} names
 */
export function hostList(names) {
  /** @type {{prefix: string, suffix: string, ranges: string[][]}[]} */
  const groups = [];
  for (const name of names) {
    const [, prefix, digits, suffix] = /^(.*?)(\d*)(\D*)$/s.exec(name) ?? [];
    const group = groups.at(-1);
    if (!digits || group?.prefix !== prefix || group.suffix !== suffix) {
      groups.push({ prefix, suffix, ranges: [[digits]] });
      continue;
    }
    const range = group.ranges[group.ranges.length - 1];
    const last = range[range.length - 1];
    if (digits === String(Number(last) + 1).padStart(last.length, '0')) range[1] = digits;
    else group.ranges.push([digits]);
  }
  const texts = groups.map(({ prefix, suffix, ranges }) => {
    const numbers = ranges.map((range) => range.join('-')).join(',');
    return ranges.flat().length === 1 ? prefix + numbers + suffix : `${prefix}[${numbers}]${suffix}`;
  });
  return texts.join(',');
}
