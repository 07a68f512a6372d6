import { type Errand, takeLease } from '../aws/lease.ts';
import { type Aws, armTimer } from '../aws/timer.ts';
import type { RolloutKey } from '../release/rollout-key.ts';

export interface Outcome {
  readonly forward?: string | undefined;
  readonly wakeAt?: number | undefined;
  readonly hasWritten?: boolean;
}

/** The message that asks for the move. */
export interface Call extends Errand {
  readonly queue: string;
  readonly hops?: number;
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
  { queue, hops = 0, onRunaway, ...errand }: Call,
): Promise<void> {
  const lease = await takeLease(aws.table, key, errand);
  if (lease.is === 'needless') return;
  // Its holder may have died.
  if (lease.is === 'taken')
    return armTimer(aws, key, { queue, wakeAt: lease.endsAt, armedFor: lease.armedFor });

  const hop = (to: string, armedFor: number | undefined): Promise<void> => {
    const onward = { ...key, hops: hops + 1 };
    if (hops < maxHops) return aws.queues.send(to, [onward]);
    onRunaway?.();
    return armTimer(aws, key, { queue: to, wakeAt: Date.now() + coolOffMs, armedFor });
  };
  const handOn = async (
    { forward, wakeAt = Infinity, hasWritten }: Outcome,
    isWaiting = !forward,
  ): Promise<void> => {
    // Released first, or the next function would find the lease taken. That one reads the cluster afresh,
    // so a forward covers the dirty mark. The mark comes from another message, so it starts a new chain.
    const { ending, armedFor } = await lease.release(isWaiting);
    const isDue = wakeAt <= Date.now();
    // Its writes may have landed after its successor had finished.
    const isLate = ending === 'lost' && hasWritten;
    if (forward || isDue || isLate) await hop(forward ?? queue, armedFor);
    else if (ending === 'dirty') await aws.queues.send(queue, [key]);
    if (!isDue && wakeAt < Infinity) await armTimer(aws, key, { queue, wakeAt, armedFor });
  };
  await move().then(handOn, async (error) => {
    await handOn({}, false);
    throw error;
  });
}
