import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { type Limits, type Pool, pace, sum, targetsOf } from '../../../lib/workloads/deployment/pace.ts';

const seeded = { seed: 20, numRuns: 2000 };

const pool = (role: Pool['role'], size: number, ready = size): Pool => ({
  role,
  size,
  ready,
  available: ready,
  shrinking: false,
});
const anyPool = (role: Pool['role']) =>
  fc.tuple(fc.nat(150), fc.nat(150)).map(([size, ready]) => pool(role, size, Math.min(size, ready)));

const anyCase = fc
  .record({
    pools: fc.tuple(anyPool('stable'), anyPool('superseded'), anyPool('superseded'), anyPool('canary')),
    replicas: fc.nat(140),
    canary: fc.nat(140),
    surge: fc.nat(30),
    unavailable: fc.nat(30),
    keepSuperseded: fc.boolean(),
  })
  .map(({ pools, replicas, surge, unavailable, keepSuperseded, ...wanted }) => {
    const canary = Math.min(wanted.canary, replicas);
    const limits: Limits = {
      floor: Math.max(0, replicas - (unavailable || (surge ? 0 : 1))),
      ceiling: replicas + surge,
    };
    return { pools, limits, replicas, shares: { canary, rest: replicas - canary, keepSuperseded } };
  });

test('a move keeps the floor and the ceiling, and only goes towards the targets', async () => {
  await fc.assert(
    fc.property(anyCase, ({ pools, shares, limits, replicas }) => {
      const targets = targetsOf(pools, shares);
      const sizes = pace(pools, targets, limits);
      const readyBefore = sum(pools.map(({ ready }) => ready));
      const readyAfter = sum(pools.map(({ ready }, index) => Math.min(ready, sizes[index] ?? 0)));
      expect(sum(targets)).toBe(replicas);
      expect(readyAfter).toBeGreaterThanOrEqual(Math.min(readyBefore, limits.floor));
      if (pools.some(({ size }, index) => (sizes[index] ?? 0) > size))
        expect(sum(sizes)).toBeLessThanOrEqual(limits.ceiling);
      for (const [index, { size }] of pools.entries()) {
        expect(sizes[index]).toBeGreaterThanOrEqual(Math.min(size, targets[index] ?? 0));
        expect(sizes[index]).toBeLessThanOrEqual(Math.max(size, targets[index] ?? 0));
      }
    }),
    seeded,
  );
});

test('when new pods become ready, moves reach the targets from any state', async () => {
  await fc.assert(
    fc.property(anyCase, ({ pools: first, shares, limits }) => {
      let pools: readonly Pool[] = first;
      for (let round = 0; round < 300; round++) {
        const sizes = pace(pools, targetsOf(pools, shares), limits);
        pools = pools.map(({ role }, index) => pool(role, sizes[index] ?? 0));
      }
      expect(pools.map(({ size }) => size)).toEqual(targetsOf(pools, shares));
    }),
    { ...seeded, numRuns: 200 },
  );
});

test('a broken superseded version goes before a healthy one, whatever their order', () => {
  const pools = [pool('stable', 5), pool('superseded', 3, 0), pool('superseded', 3), pool('canary', 0)];
  const targets = targetsOf(pools, { canary: 2, rest: 8, keepSuperseded: true });
  expect(pace(pools, targets, { floor: 8, ceiling: 12 })).toEqual([5, 0, 3, 2]);
});

test('unready stable pods are not all traded for new pods that are not ready either', () => {
  const pools = [pool('stable', 10, 0), pool('canary', 2, 0)];
  expect(pace(pools, [0, 10], { floor: 10, ceiling: 12 })).toEqual([10, 2]);
});

test('a pool that a route leads to keeps its last pod', () => {
  const pools = [pool('stable', 4), { ...pool('canary', 2), routed: true }];
  expect(pace(pools, [4, 0], { floor: 4, ceiling: 6 })).toEqual([4, 1]);
});

test('after scaling up, surplus new pods that may be Ready by now stay until the stable ones are', () => {
  const limits = { floor: 10, ceiling: 12 };
  expect(pace([pool('stable', 6), pool('canary', 4, 2)], [8, 2], limits)).toEqual([8, 4]);
  expect(pace([pool('stable', 8), pool('canary', 4, 2)], [8, 2], limits)).toEqual([8, 2]);
});

test('pods of a version that has no Ready pod, or that is leaving, make room at once', () => {
  const limits = { floor: 10, ceiling: 11 };
  expect(pace([pool('stable', 6), pool('canary', 4, 0)], [8, 2], limits)).toEqual([8, 2]);
  expect(pace([pool('stable', 6), pool('canary', 4, 1)], [10, 0], limits)).toEqual([10, 1]);
});
