import * as z from 'zod';

const kubernetesName = z
  .string()
  .max(253)
  .regex(/^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$/);

/** The body of every Rollout message. It names a thing, never an action, so a stale one is harmless. */
export const rolloutKeySchema = z.object({
  cluster: z.string().min(1),
  namespace: kubernetesName,
  name: kubernetesName,
});
export const rolloutMessageSchema = rolloutKeySchema.extend({
  /** How many messages in a row, with no wait between them, led to this one. */
  hops: z.int().min(0).default(0),
  /** Set in a timer's message: the time that it was delayed until. */
  dueAt: z.number().optional(),
});
export type RolloutKey = z.infer<typeof rolloutKeySchema>;

/** A Rollout within its cluster. */
export type RolloutName = Omit<RolloutKey, 'cluster'>;

/** How every log line names a Rollout. */
export function logKeysOf({ cluster, namespace, name }: RolloutKey): { cluster: string; rollout: string } {
  return { cluster, rollout: `${namespace}/${name}` };
}
