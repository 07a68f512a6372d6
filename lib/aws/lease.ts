import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import type { RolloutKey } from '../release/rollout-key.ts';
import { type Expression, itemId, type Table } from './table.ts';

export interface HeldLease {
  readonly held: true;
  /** True if the Rollout needs another look, as when someone else asked for the lease meanwhile: the dirty mark. */
  release(): Promise<boolean>;
}

export interface TakenLease {
  readonly held: false;
  readonly holder: string;
  readonly endsAt: number;
  /** Nobody else has asked this holder for it. */
  readonly isFirstAsker: boolean;
}

export const leaseKind = 'lease';
const leaseMs = 5000;
const leaseSchema = z.object({ holder: z.string(), endsAt: z.number(), askers: z.number() });

/** Takes a Rollout's lease, or marks it dirty if it is taken, in one write. */
export async function takeLease(
  table: Table,
  key: RolloutKey,
  now = Date.now(),
): Promise<HeldLease | TakenLease> {
  const mine = randomUUID();
  const { holder, endsAt, askers } = leaseSchema.parse(
    await table.set(idOf(key), {
      text: [
        'holder = if_not_exists(holder, :holder)',
        'endsAt = if_not_exists(endsAt, :endsAt)',
        'askers = if_not_exists(askers, :zero) + :one',
      ].join(', '),
      values: { ':holder': mine, ':endsAt': now + leaseMs, ':zero': 0, ':one': 1 },
    }),
  );
  if (holder === mine) return heldLease(table, key, mine);
  if (endsAt > now) return { held: false, holder, endsAt, isFirstAsker: askers === 2 };
  return (await takeOver(table, key, holder)) ?? takeLease(table, key);
}

/** Takes the lease from a holder whose time is up. Nothing if that one has released or lost it. */
export async function takeOver(table: Table, key: RolloutKey, from: string): Promise<HeldLease | undefined> {
  const mine = { holder: randomUUID(), endsAt: Date.now() + leaseMs, askers: 1 };
  return (await table.put(idOf(key), mine, heldBy(from))) ? heldLease(table, key, mine.holder) : undefined;
}

function heldLease(table: Table, key: RolloutKey, holder: string): HeldLease {
  return {
    held: true,
    async release(): Promise<boolean> {
      const released = await table.delete(idOf(key), heldBy(holder));
      // A holder that has lost the lease may have written late, from what its successor has since outdated.
      return released === undefined || leaseSchema.parse(released).askers > 1;
    },
  };
}

function idOf({ cluster, namespace, name }: RolloutKey): string {
  return itemId(leaseKind, cluster, namespace, name);
}

function heldBy(holder: string): Expression {
  return { text: 'holder = :holder', values: { ':holder': holder } };
}
