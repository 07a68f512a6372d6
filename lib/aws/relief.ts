import type { RolloutKey } from '../release/rollout-key.ts';
import { isHeldBy, noteRelief, type TakenLease } from './lease.ts';
import { type Aws, clockSkewMs } from './timer.ts';

/** Makes sure of a wake-up at the lease's end, should its holder have died. If it has not, the cluster is not asked. */
export async function armRelief({ table, queues }: Aws, key: RolloutKey, lease: TakenLease): Promise<void> {
  const { holder, endsAt, relieved } = lease;
  const leftMs = endsAt - Date.now();
  if (relieved === holder && leftMs > clockSkewMs) return;
  const relief = { ...key, relieves: holder };
  await queues.send('verifyBatch', [relief], Math.max(1, Math.ceil(leftMs / 1000)));
  await noteRelief(table, key, holder);
}

/** Acts on such a message. */
export async function relieve({ table, queues }: Aws, key: RolloutKey, holder: string): Promise<void> {
  if (await isHeldBy(table, key, holder)) await queues.send('verifyBatch', [key]);
}
