import * as z from 'zod';
import type { RolloutKey } from '../release/rollout-key.ts';
import { maxDelaySeconds, type Queues } from './queues.ts';
import { rolloutItemId } from './rollout-item.ts';
import type { Table } from './table.ts';

export interface Aws {
  readonly table: Table;
  readonly queues: Queues;
}

export interface Alarm {
  readonly queue: string;
  readonly wakeAt: number;
  /** When the timer that is already armed fires. */
  readonly armedFor?: number | undefined;
}

const timerSchema = z.object({ dueAt: z.number().optional() }).optional();

/** How far the clocks of SQS and of two functions may differ. */
export const clockSkewMs = 250;

export async function readTimer(table: Table, key: RolloutKey): Promise<number | undefined> {
  return timerSchema.parse(await table.get(rolloutItemId(key)))?.dueAt;
}

/**
 * Makes sure that the queue's function is woken at `wakeAt`, rounded up to SQS's whole seconds, or before. Woken too
 * soon, it asks again, which is how a wait outlasts the longest delay.
 */
export async function armTimer(
  { table, queues }: Aws,
  key: RolloutKey,
  { queue, wakeAt, armedFor = 0 }: Alarm,
  now = Date.now(),
): Promise<void> {
  if (wakeAt <= now) return queues.send(queue, [key]);
  const dueAt = Math.min(wakeAt, now + maxDelaySeconds * 1000);
  // A timer's message may come a little early, and must find its record void.
  if (armedFor > now + clockSkewMs && armedFor <= dueAt) return;
  // In this order a record always has a message behind it, so a crash or a race costs only a spare wake-up.
  const timer = { ...key, dueAt };
  await queues.send(queue, [timer], Math.ceil((dueAt - now) / 1000));
  await table.set(rolloutItemId(key), { text: 'dueAt = :dueAt', values: { ':dueAt': dueAt } });
}
