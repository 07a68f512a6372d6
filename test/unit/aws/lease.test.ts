import { assert, expect, test, vi } from 'vitest';
import { takeLease } from '../../../lib/aws/lease.ts';
import { Queues } from '../../../lib/aws/queues.ts';
import { maxHops, moveRollout, type Outcome } from '../../../lib/handlers/move-rollout.ts';
import { type RolloutMessage, rolloutMessageSchema } from '../../../lib/release/rollout-key.ts';
import { type LocalAws, localAws } from './local-aws.ts';

const key = { cluster: 'east', namespace: 'shop', name: 'web' };

async function nextMessage(aws: LocalAws): Promise<RolloutMessage> {
  const messages = await aws.take('verifyBatch', 10);
  expect(messages).toHaveLength(1);
  return rolloutMessageSchema.parse(JSON.parse(messages[0]?.Body ?? ''));
}

test('one of twenty racers gets the lease, and learns of the others on release', async () => {
  const { table } = await localAws();
  const leases = await Promise.all(Array.from({ length: 20 }, () => takeLease(table, key)));
  const held = leases.filter((lease) => lease.held);
  expect(held).toHaveLength(1);
  expect(await held[0]?.release()).toBe('dirty');

  const next = await takeLease(table, key);
  assert(next.held);
  expect(await next.release()).toBe('clean');
});

test('the same Rollout name in two clusters has two leases', async () => {
  const { table } = await localAws();
  await takeLease(table, key);
  expect((await takeLease(table, { ...key, cluster: 'west' })).held).toBe(true);
});

test('an overdue lease goes to one successor, and its old holder cannot release it', async () => {
  const { table } = await localAws();
  const overdue = await takeLease(table, key, Date.now() - 6000);
  const racers = await Promise.all(Array.from({ length: 5 }, () => takeLease(table, key)));
  expect(racers.filter(({ held }) => held)).toHaveLength(1);
  assert(overdue.held);
  expect(await overdue.release()).toBe('lost');
  expect((await takeLease(table, key)).held).toBe(false);
});

test('a message that finds a dead holder is woken when the lease ends', async () => {
  const aws = await localAws();
  await takeLease(aws.table, key, Date.now() - 4000);
  await moveRollout(key, aws, () => expect.unreachable());
  const move = vi.fn(() => Promise.resolve({}));
  await moveRollout(key, aws, () => expect.unreachable(), await nextMessage(aws));
  await moveRollout(key, aws, move, await nextMessage(aws));
  expect(move).toHaveBeenCalledOnce();
  expect((await takeLease(aws.table, key)).held).toBe(true);
});

test('many messages that find a living holder send one wake-up, which then moves nothing', async () => {
  const aws = await localAws();
  const lease = await takeLease(aws.table, key, Date.now() - 3000);
  for (let asker = 0; asker < 3; asker++) await moveRollout(key, aws, () => expect.unreachable());
  assert(lease.held);
  await lease.release();
  await moveRollout(key, aws, () => expect.unreachable(), await nextMessage(aws));
  expect(await aws.count('verifyBatch')).toEqual({ visible: 0, inFlight: 0, delayed: 0 });
});

test.each<[string, () => Outcome, Record<string, number>]>([
  ['wakes verifyBatch', () => ({}), { verifyBatch: 1, promoteBatch: 0 }],
  ['is covered by a forward', () => ({ forward: 'promoteBatch' }), { verifyBatch: 0, promoteBatch: 1 }],
])('a dirty mark %s', async (_, outcome, expected) => {
  const aws = await localAws();
  await moveRollout(key, aws, () => takeLease(aws.table, key).then(outcome));
  for (const [queue, count] of Object.entries(expected)) expect(await aws.take(queue)).toHaveLength(count);
});

test('a wake-up that could not be sent is sent when its message comes again', async () => {
  const aws = await localAws();
  await takeLease(aws.table, key);
  const queues = new Queues(aws.sqs, { verifyBatch: `${aws.urls.verifyBatch}Missing` });
  await expect(moveRollout(key, { ...aws, queues }, () => expect.unreachable())).rejects.toThrow();
  await moveRollout(key, aws, () => expect.unreachable());
  expect(await nextMessage(aws)).toHaveProperty('relieves');
});

test.each([true, false])(
  'a holder that was overtaken asks for another look only if it wrote: %s',
  async (hasWritten) => {
    const aws = await localAws();
    await moveRollout(key, aws, async () => {
      await takeLease(aws.table, key, Date.now() + 6000);
      return { hasWritten };
    });
    expect(await aws.take('verifyBatch')).toHaveLength(Number(hasWritten));
  },
);

test('a failed move still releases the lease and passes on the dirty mark', async () => {
  const aws = await localAws();
  const failing = (): Promise<Outcome> =>
    takeLease(aws.table, key).then(() => Promise.reject(new Error('broken')));
  await expect(moveRollout(key, aws, failing)).rejects.toThrow('broken');
  expect(await aws.take('verifyBatch')).toHaveLength(1);
  expect((await takeLease(aws.table, key)).held).toBe(true);
});

test.each<[string, Outcome]>([
  ['forwards', { forward: 'verifyBatch' }],
  ['waits that are already over', { wakeAt: 0 }],
])('a chain of %s is counted, and at its limit must wait', async (_, outcome) => {
  const aws = await localAws();
  let runaways = 0;
  const onRunaway = (): number => runaways++;
  await moveRollout(key, aws, () => Promise.resolve(outcome), { hops: maxHops - 1, onRunaway });
  expect(await aws.take('verifyBatch')).toMatchObject([{ Body: JSON.stringify({ ...key, hops: maxHops }) }]);
  await moveRollout(key, aws, () => Promise.resolve(outcome), { hops: maxHops, onRunaway });
  expect({ runaways, ...(await aws.count('verifyBatch')) }).toEqual({
    runaways: 1,
    visible: 0,
    inFlight: 0,
    delayed: 1,
  });
});
