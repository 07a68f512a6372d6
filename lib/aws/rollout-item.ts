import type { RolloutKey } from '../release/rollout-key.ts';
import { itemId } from './table.ts';

export const leaseKind = 'lease';

/** One item has a Rollout's lease and its timer, so that taking or releasing the one also reads the other. */
export function rolloutItemId({ cluster, namespace, name }: RolloutKey): string {
  return itemId(leaseKind, cluster, namespace, name);
}
