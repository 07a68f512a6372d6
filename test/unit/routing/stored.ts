import * as fc from 'fast-check';
import type { Match } from '../../../lib/api/match.ts';
import type { Write } from '../../../lib/kubernetes/write.ts';
import type { Route, Split } from '../../../lib/routing/router.ts';

export const seeded = { seed: 3, numRuns: 100 };

export function objectNamed(name: string, spec: object, annotations: object = {}): object {
  const metadata = { name, namespace: 'shop', uid: name, resourceVersion: '1', creationTimestamp: '' };
  return JSON.parse(JSON.stringify({ metadata: { ...metadata, annotations }, spec }));
}

/** The object after these patches (RFC 7386). */
export function patched(object: object, writes: readonly Write[]): object {
  const bodies = writes.flatMap((write) => (write.verb === 'patch' ? [JSON.stringify(write.body)] : []));
  return bodies.reduce((result, body) => merge(result, JSON.parse(body)), object);
}

/** The object after a route has taken each split in turn. A first split takes two writes. */
export function after(
  object: object,
  routeOf: (object: object) => Route,
  ...splits: (Split | undefined)[]
): object {
  return splits
    .flatMap((split, index) => (split && !splits[index - 1] ? [split, split] : [split]))
    .reduce((result, split) => patched(result, routeOf(result).writes(split)), object);
}

function merge(target: unknown, patch: object): object {
  const result = new Map(Object.entries(target ?? {}));
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) result.delete(key);
    else
      result.set(
        key,
        typeof value === 'object' && !Array.isArray(value) ? merge(result.get(key), value) : value,
      );
  }
  return Object.fromEntries(result);
}

export const header = (name: string, value = '1'): Match => ({ headers: [{ name, value, type: 'Exact' }] });
export const prefix = (value: string): Match => ({ path: { type: 'PathPrefix', value } });
export const weighted = (weight: number): Split => ({ weight, matches: [] });
export const matching = (...matches: Match[]): Split => ({ weight: 0, matches });

export function splitsOf(matches: Match[]): fc.Arbitrary<Split[]> {
  const split = fc
    .record({
      weight: fc.integer({ min: 0, max: 100 }),
      matches: fc.subarray(matches),
      requestHeaderModifier: fc.constantFrom(undefined, { set: [{ name: 'x-canary', value: 'yes' }] }),
    })
    .filter((it) => it.weight > 0 || it.matches.length > 0);
  return fc.array(split, { minLength: 1, maxLength: 3 });
}
