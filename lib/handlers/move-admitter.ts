import { randomInt } from 'node:crypto';
import { armTimer, readTimer } from '../aws/timer.ts';
import { inTurn } from '../aws/turn.ts';
import { clusterConfig } from '../config/config.ts';
import { rivalOf } from '../ownership/claim.ts';
import { logKeysOf, type RolloutKey } from '../release/rollout-key.ts';
import type { Invocation } from './lambda-handler.ts';
import type { Runtime } from './runtime.ts';
import { UnprocessableError } from './unprocessable-error.ts';

export type AdmitMove = (key: RolloutKey, invocation: Invocation, move: () => Promise<void>) => Promise<void>;

const ownershipTrustedMs = 30_000;
/** Having found every turn taken, an instance does not ask again for this long. */
const crowdedMs = 1000;
/** Spread out, so that a backlog does not come back all at once. */
const deferMs = (): number => randomInt(10_000, 30_000);

/** Runs a move only in a namespace and cluster that are ours, and never at other clusters' expense. */
export function moveAdmitter({ config, owner, isStruggling }: Runtime, queue: string): AdmitMove {
  const ownedAt = new Map<string, number>();
  const crowdedAt = new Map<string, number>();
  return async (key, invocation, move) => {
    const { cluster, namespace } = key;
    const kube = invocation.kube(cluster);
    if (clusterConfig(config, cluster)?.namespaces?.includes(namespace) === false) {
      throw new UnprocessableError(`cluster "${cluster}" does not list "${namespace}" in its namespaces`);
    }
    const moveIfOurs = async (): Promise<void> => {
      if (Date.now() - (ownedAt.get(cluster) ?? 0) > ownershipTrustedMs) {
        const rival = await rivalOf({ kube, owner, cluster });
        // The owner's own sweep finds whatever this message was about.
        if (rival) return invocation.log.warn(`Left to ${rival}`, logKeysOf(key));
        ownedAt.set(cluster, Date.now());
      }
      await move();
    };
    // Unchecked, a slow cluster's messages would come to fill every concurrent invocation.
    if (config.clusters.length === 1 || !isStruggling?.(cluster)) return moveIfOurs();
    if (Date.now() - (crowdedAt.get(cluster) ?? 0) > crowdedMs) {
      if (await inTurn(invocation.table, cluster, moveIfOurs)) return;
      crowdedAt.set(cluster, Date.now());
    }
    const armedFor = await readTimer(invocation.table, key);
    await armTimer(invocation, key, { queue, wakeAt: Date.now() + deferMs(), armedFor });
  };
}
