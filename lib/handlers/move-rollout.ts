import { takeLease } from '../aws/lease.ts';
import { armRelief, relieve } from '../aws/relief.ts';
import { type Aws, armTimer } from '../aws/timer.ts';
import type { RolloutKey, RolloutMessage } from '../release/rollout-key.ts';

export interface Outcome {
  readonly forward?: string | undefined;
  readonly wakeAt?: number | undefined;
  readonly hasWritten?: boolean;
}

export interface Chain extends Pick<RolloutMessage, 'hops' | 'relieves'> {
  readonly onRunaway?: () => void;
}

/** Lambda's own loop detection is off. A sound release waits for pods long before this. */
export const maxHops = 100;
const coolOffMs = 60_000;

/** Runs one move under the Rollout's lease, and sends the messages that follow from it. */
export async function moveRollout(
  key: RolloutKey,
  aws: Aws,
  move: () => Promise<Outcome>,
  { hops, relieves, onRunaway }: Chain = { hops: 0 },
): Promise<void> {
  if (relieves) return relieve(aws, key, relieves);
  const lease = await takeLease(aws.table, key);
  if (!lease.held) return armRelief(aws, key, lease);

  const hop = (queue: string): Promise<void> => {
    const onward = { ...key, hops: hops + 1 };
    if (hops < maxHops) return aws.queues.send(queue, [onward]);
    onRunaway?.();
    return armTimer(aws, key, Date.now() + coolOffMs);
  };
  const handOn = async ({ forward, wakeAt = Infinity, hasWritten }: Outcome): Promise<void> => {
    // Released first, or the next function would find the lease taken. That one reads the cluster afresh,
    // so a forward covers the dirty mark. The mark comes from another message, so it starts a new chain.
    const ending = await lease.release();
    const isDue = wakeAt <= Date.now();
    // Its writes may have landed after its successor had finished.
    const isLate = ending === 'lost' && hasWritten;
    if (forward || isDue || isLate) await hop(forward ?? 'verifyBatch');
    else if (ending === 'dirty') await aws.queues.send('verifyBatch', [key]);
    if (!isDue && wakeAt < Infinity) await armTimer(aws, key, wakeAt);
  };

  await move().then(handOn, async (error) => {
    await handOn({});
    throw error;
  });
}
