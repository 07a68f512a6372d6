import * as z from 'zod';
import type { RolloutKey } from '../release/rollout-key.ts';
import { maxDelaySeconds, type Queues } from './queues.ts';
import { itemId, type Table } from './table.ts';

export interface Aws {
  readonly table: Table;
  readonly queues: Queues;
}

const timerSchema = z.object({ dueAt: z.number() }).optional();

/** By this machine's clock a timer's message may come a little early, and must find its record void. */
export const clockSkewMs = 250;

/**
 * Makes sure that verifyBatch is woken at `wakeAt`, rounded up to SQS's whole seconds, or before. Woken too
 * soon, it asks again, which is how a wait outlasts the longest delay.
 */
export async function armTimer(
  { table, queues }: Aws,
  key: RolloutKey,
  wakeAt: number,
  now = Date.now(),
): Promise<void> {
  if (wakeAt <= now) return queues.send('verifyBatch', [key]);
  const id = itemId('timer', key.cluster, key.namespace, key.name);
  const dueAt = Math.min(wakeAt, now + maxDelaySeconds * 1000);
  const armed = timerSchema.parse(await table.get(id));
  if (armed && armed.dueAt > now + clockSkewMs && armed.dueAt <= dueAt) return;

  // In this order a record always has a message behind it, so a crash or a race costs only a spare wake-up.
  await queues.send('verifyBatch', [key], Math.ceil((dueAt - now) / 1000));
  await table.put(id, { dueAt });
}
