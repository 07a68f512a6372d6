import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import type { RolloutKey } from '../release/rollout-key.ts';
import { type Expression, itemId, type Table } from './table.ts';

export interface HeldLease {
  readonly held: true;
  /** `dirty` if someone else asked for it meanwhile, and `lost` if someone has taken it over. */
  release(): Promise<'clean' | 'dirty' | 'lost'>;
}

export interface TakenLease {
  readonly held: false;
  readonly holder: string;
  readonly endsAt: number;
  /** The holder for which a relief has been sent. */
  readonly relieved?: string | undefined;
}

export const leaseKind = 'lease';
const leaseMs = 5000;
const leaseSchema = z.object({
  holder: z.string(),
  endsAt: z.number(),
  askers: z.number(),
  relieved: z.string().optional(),
});

/** Takes a Rollout's lease, or marks it dirty if it is taken, in one write. */
export async function takeLease(
  table: Table,
  key: RolloutKey,
  now = Date.now(),
): Promise<HeldLease | TakenLease> {
  const id = idOf(key);
  const mine = { holder: randomUUID(), endsAt: now + leaseMs, askers: 1 };
  const found = leaseSchema.parse(
    await table.set(id, {
      text: [
        'holder = if_not_exists(holder, :holder)',
        'endsAt = if_not_exists(endsAt, :endsAt)',
        'askers = if_not_exists(askers, :zero) + :one',
      ].join(', '),
      values: { ':holder': mine.holder, ':endsAt': mine.endsAt, ':zero': 0, ':one': 1 },
    }),
  );
  if (found.holder !== mine.holder) {
    if (found.endsAt > now) return { ...found, held: false };
    if (!(await table.put(id, mine, heldBy(found.holder)))) return takeLease(table, key);
  }
  return {
    held: true,
    async release() {
      const released = await table.delete(id, heldBy(mine.holder));
      if (!released) return 'lost';
      return leaseSchema.parse(released).askers > 1 ? 'dirty' : 'clean';
    },
  };
}

export async function isHeldBy(table: Table, key: RolloutKey, holder: string): Promise<boolean> {
  return (await table.get(idOf(key)))?.holder === holder;
}

/** It names the holder, so a note that lands after that one's release misleads nobody. */
export async function noteRelief(table: Table, key: RolloutKey, holder: string): Promise<void> {
  await table.set(idOf(key), { text: 'relieved = :holder', values: { ':holder': holder } });
}

function idOf({ cluster, namespace, name }: RolloutKey): string {
  return itemId(leaseKind, cluster, namespace, name);
}

function heldBy(holder: string): Expression {
  return { text: 'holder = :holder', values: { ':holder': holder } };
}
