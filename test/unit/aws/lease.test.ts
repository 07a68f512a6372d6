import { assert, expect, test } from 'vitest';
import { takeLease } from '../../../lib/aws/lease.ts';
import { localAws } from './local-aws.ts';

const key = { cluster: 'east', namespace: 'shop', name: 'web' };

test('one of twenty racers gets the lease, and learns of the others on release', async () => {
  const { table } = await localAws();
  const leases = await Promise.all(Array.from({ length: 20 }, () => takeLease(table, key)));
  const held = leases.filter((lease) => lease.is === 'held');
  expect(held).toHaveLength(1);
  expect(await held[0]?.release(true)).toEqual({ ending: 'dirty' });

  const next = await takeLease(table, key);
  assert(next.is === 'held');
  expect(await next.release(true)).toEqual({ ending: 'clean' });
});

test('the same Rollout name in two clusters has two leases', async () => {
  const { table } = await localAws();
  await takeLease(table, key);
  expect((await takeLease(table, { ...key, cluster: 'west' })).is).toBe('held');
});

test('an overdue lease goes to one successor, and its old holder cannot release it', async () => {
  const { table } = await localAws();
  const overdue = await takeLease(table, key, {}, Date.now() - 6000);
  const racers = await Promise.all(Array.from({ length: 5 }, () => takeLease(table, key)));
  expect(racers.filter(({ is }) => is === 'held')).toHaveLength(1);
  assert(overdue.is === 'held');
  expect(await overdue.release(true)).toEqual({ ending: 'lost' });
  expect((await takeLease(table, key)).is).toBe('taken');
});

test.for([
  { holder: true, asker: false, ending: 'dirty' },
  { holder: false, asker: true, ending: 'clean' },
])('only a message that is no timer marks the lease dirty: %o', async ({ holder, asker, ending }) => {
  const { table } = await localAws();
  const lease = await takeLease(table, key, { isTimer: holder });
  await takeLease(table, key, { isTimer: asker });
  assert(lease.is === 'held');
  expect(await lease.release(true)).toEqual({ ending });
});

test.for([
  { look: 'began after it', startMs: -1000, isWaiting: true, is: 'needless' },
  { look: 'began before it', startMs: -3000, isWaiting: true, is: 'held' },
  { look: 'began too soon after it for clocks to tell', startMs: -1900, isWaiting: true, is: 'held' },
  { look: 'left something to do', startMs: -1000, isWaiting: false, is: 'held' },
  { look: 'lies in the future', startMs: 60_000, isWaiting: true, is: 'held' },
])('for a message, the lease is $is if the last look $look', async ({ startMs, isWaiting, is }) => {
  const { table } = await localAws();
  const now = Date.now();
  const look = await takeLease(table, key, {}, now + startMs);
  assert(look.is === 'held');
  await look.release(isWaiting);
  expect((await takeLease(table, key, { since: now - 2000 }, now)).is).toBe(is);
});

test('a lease that was stored with no more than its holder, end and askers is respected', async () => {
  const { table } = await localAws();
  const endsAt = Date.now() + 60_000;
  await table.put('lease#east#shop#web', { holder: 'other', endsAt, askers: 1 });
  expect(await takeLease(table, key, { since: 0 })).toEqual({ is: 'taken', endsAt });
});
