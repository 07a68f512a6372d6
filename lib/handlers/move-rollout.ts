import { type TakenLease, takeLease, takeOver } from '../aws/lease.ts';
import { armTimer } from '../aws/timer.ts';
import type { RolloutKey, RolloutMessage } from '../release/rollout-key.ts';
import type { Invocation } from './lambda-handler.ts';

export interface Outcome {
  readonly forward?: string | undefined;
  readonly wakeAt?: number | undefined;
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
  aws: Pick<Invocation, 'queues' | 'table'>,
  move: () => Promise<Outcome>,
  { hops, relieves, onRunaway }: Chain = { hops: 0 },
): Promise<void> {
  const lease = await (relieves ? takeOver(aws.table, key, relieves) : takeLease(aws.table, key));
  if (!lease?.held) return lease?.isFirstAsker ? sendRelief(aws, key, lease) : undefined;

  const hop = (queue: string): Promise<void> => {
    const onward = { ...key, hops: hops + 1 };
    if (hops < maxHops) return aws.queues.send(queue, [onward]);
    onRunaway?.();
    return armTimer(aws, key, Date.now() + coolOffMs);
  };
  const handOn = async ({ forward, wakeAt = Infinity }: Outcome): Promise<void> => {
    // Released first, or the next function would find the lease taken. That one reads the cluster afresh,
    // so a forward covers the dirty mark. The mark comes from another message, so it starts a new chain.
    const isDirty = await lease.release();
    const isDue = wakeAt <= Date.now();
    if (forward || isDue) await hop(forward ?? 'verifyBatch');
    else if (isDirty) await aws.queues.send('verifyBatch', [key]);
    if (!isDue && wakeAt < Infinity) await armTimer(aws, key, wakeAt);
  };

  await move().then(handOn, async (error) => {
    await handOn({});
    throw error;
  });
}

/** The holder acts on the dirty mark. This is for one that dies, and costs the cluster nothing if it does not. */
function sendRelief(
  { queues }: Pick<Invocation, 'queues'>,
  key: RolloutKey,
  { holder, endsAt }: TakenLease,
): Promise<void> {
  const relief = { ...key, relieves: holder };
  return queues.send('verifyBatch', [relief], Math.max(0, Math.ceil((endsAt - Date.now()) / 1000)));
}
