import { assert, expect, test, vi } from 'vitest';
import { takeLease } from '../../../lib/aws/lease.ts';
import { Queues } from '../../../lib/aws/queues.ts';
import { maxHops, moveRollout, type Outcome } from '../../../lib/handlers/move-rollout.ts';
import { localAws } from './local-aws.ts';

const key = { cluster: 'east', namespace: 'shop', name: 'web' };
const queue = 'promoteBatch';
const call = { queue };
const never = (): never => expect.unreachable();

test('a message that finds a dead holder is woken when the lease ends', async () => {
  const aws = await localAws();
  await takeLease(aws.table, key, {}, Date.now() - 3000);
  await moveRollout(key, aws, never, call);
  expect(await aws.take(queue, 10)).toHaveLength(1);
  const move = vi.fn(() => Promise.resolve({}));
  await moveRollout(key, aws, move, { queue, isTimer: true });
  expect(move).toHaveBeenCalledOnce();
  expect((await takeLease(aws.table, key)).is).toBe('held');
});

test('messages that find one holder after another share a wake-up', async () => {
  const aws = await localAws();
  const now = Date.now();
  for (let holder = 0; holder < 3; holder++) {
    const lease = await takeLease(aws.table, key, {}, now + 60_000 + holder);
    await moveRollout(key, aws, never, call);
    assert(lease.is === 'held');
    await lease.release(true);
  }
  expect(await aws.count(queue)).toEqual({ visible: 0, inFlight: 0, delayed: 1 });
});

test.each<[string, () => Outcome, Record<string, number>]>([
  ['wakes the same function', () => ({}), { promoteBatch: 1, routeTraffic: 0 }],
  ['is covered by a forward', () => ({ forward: 'routeTraffic' }), { promoteBatch: 0, routeTraffic: 1 }],
])('a dirty mark %s', async (_, outcome, expected) => {
  const aws = await localAws();
  await moveRollout(key, aws, () => takeLease(aws.table, key).then(outcome), call);
  for (const [name, count] of Object.entries(expected)) expect(await aws.take(name)).toHaveLength(count);
});

test.each<[string, () => Promise<Outcome>, number]>([
  ['ends in a wait', () => Promise.resolve({}), 0],
  ['forwards', () => Promise.resolve({ forward: 'routeTraffic' }), 1],
  ['fails', () => Promise.reject(new Error('broken')), 1],
])(
  'an older message is dropped only after a look that leaves nothing to do: one that %s',
  async (_, look, moves) => {
    const aws = await localAws();
    const since = Date.now() - 10_000;
    await moveRollout(key, aws, look, call).catch(String);
    const move = vi.fn(() => Promise.resolve({}));
    await moveRollout(key, aws, move, { queue, since });
    expect(move).toHaveBeenCalledTimes(moves);
  },
);

test('a wake-up that could not be sent is sent when its message comes again', async () => {
  const aws = await localAws();
  await takeLease(aws.table, key, {}, Date.now() + 60_000);
  const queues = new Queues(aws.sqs, { [queue]: `${aws.urls[queue]}Missing` });
  await expect(moveRollout(key, { ...aws, queues }, never, call)).rejects.toThrow();
  await moveRollout(key, aws, never, call);
  expect((await aws.count(queue)).delayed).toBe(1);
});

test.each([true, false])(
  'a holder that was overtaken asks for another look only if it wrote: %s',
  async (hasWritten) => {
    const aws = await localAws();
    const overtaken = (): Promise<Outcome> =>
      takeLease(aws.table, key, {}, Date.now() + 6000).then(() => ({ hasWritten }));
    await moveRollout(key, aws, overtaken, call);
    expect(await aws.take(queue)).toHaveLength(Number(hasWritten));
  },
);

test('a failed move still releases the lease and passes on the dirty mark', async () => {
  const aws = await localAws();
  const failing = (): Promise<Outcome> =>
    takeLease(aws.table, key).then(() => Promise.reject(new Error('broken')));
  await expect(moveRollout(key, aws, failing, call)).rejects.toThrow('broken');
  expect(await aws.take(queue)).toHaveLength(1);
  expect((await takeLease(aws.table, key)).is).toBe('held');
});

test.each<[string, Outcome]>([
  ['forwards', { forward: queue }],
  ['waits that are already over', { wakeAt: 0 }],
])('a chain of %s is counted, and at its limit must wait', async (_, outcome) => {
  const aws = await localAws();
  let runaways = 0;
  const onRunaway = (): number => runaways++;
  await moveRollout(key, aws, () => Promise.resolve(outcome), { queue, hops: maxHops - 1, onRunaway });
  expect(await aws.take(queue)).toMatchObject([{ Body: JSON.stringify({ ...key, hops: maxHops }) }]);
  await moveRollout(key, aws, () => Promise.resolve(outcome), { queue, hops: maxHops, onRunaway });
  expect({ runaways, ...(await aws.count(queue)) }).toEqual({
    runaways: 1,
    visible: 0,
    inFlight: 0,
    delayed: 1,
  });
});
