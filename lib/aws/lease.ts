import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import type { RolloutKey } from '../release/rollout-key.ts';
import { rolloutItemId } from './rollout-item.ts';
import type { Expression, Table } from './table.ts';
import { clockSkewMs } from './timer.ts';

/** Why a function asks for the lease. */
export interface Errand {
  /** It has nothing to do if a look that began after this time has ended in a wait. @default now */
  readonly since?: number | undefined;
  /** A timer leaves no dirty mark, or slow looks would wake each other for ever. It comes back at the lease's end. */
  readonly isTimer?: boolean;
}

export interface HeldLease {
  readonly is: 'held';
  /** `isWaiting` if the look has left nothing to do. */
  release(isWaiting: boolean): Promise<Released>;
}

export interface Released {
  /** `dirty` if someone asked for it meanwhile, and `lost` if someone has taken the lease over. */
  readonly ending: 'clean' | 'dirty' | 'lost';
  /** When the Rollout's timer fires. */
  readonly armedFor?: number | undefined;
}

export type Lease =
  | HeldLease
  | { readonly is: 'taken'; readonly endsAt: number; readonly armedFor?: number | undefined }
  | { readonly is: 'needless' };

const leaseMs = 5000;

const countsSchema = z.object({ askers: z.number(), dueAt: z.number().optional() });
const leaseSchema = countsSchema.extend({ holder: z.string(), endsAt: z.number() });

/** Takes a Rollout's lease, or marks it dirty if it is taken, in one write. */
export async function takeLease(
  table: Table,
  key: RolloutKey,
  errand: Errand = {},
  now = Date.now(),
): Promise<Lease> {
  const id = rolloutItemId(key);
  const mine = { ':mine': randomUUID(), ':endsAt': now + leaseMs };
  const asking = {
    text: [
      'holder = if_not_exists(holder, :mine)',
      'endsAt = if_not_exists(endsAt, :endsAt)',
      'askers = if_not_exists(askers, :zero) + :mark',
    ].join(', '),
    values: { ...mine, ':zero': 0, ':mark': errand.isTimer ? 0 : 1 },
  };
  let found = leaseSchema.optional().parse(await table.set(id, asking, { condition: isUnseen(errand, now) }));
  if (!found) return { is: 'needless' };
  if (found.holder !== mine[':mine']) {
    if (found.endsAt > now) return { is: 'taken', endsAt: found.endsAt, armedFor: found.dueAt };
    const taking = { text: 'holder = :mine, endsAt = :endsAt', values: mine };
    found = leaseSchema.optional().parse(await table.set(id, taking, { condition: heldBy(found.holder) }));
    if (!found) return takeLease(table, key, errand);
  }
  const { holder, askers } = found;
  return {
    is: 'held',
    async release(isWaiting) {
      const look = { text: 'lookedAt = :lookedAt', values: { ':lookedAt': isWaiting ? now : 0 } };
      const left = await table.set(id, look, { condition: heldBy(holder), remove: ['holder', 'endsAt'] });
      if (!left) return { ending: 'lost' };
      const { askers: asked, dueAt } = countsSchema.parse(left);
      return { ending: asked === askers ? 'clean' : 'dirty', armedFor: dueAt };
    },
  };
}

/** A look that lies in the future, as after a clock is set back, has seen nothing. */
function isUnseen({ since = Infinity }: Errand, now: number): Expression | undefined {
  const values = { ':from': since + clockSkewMs, ':to': now };
  return values[':from'] < now ? { text: 'NOT (lookedAt BETWEEN :from AND :to)', values } : undefined;
}

function heldBy(holder: string): Expression {
  return { text: 'holder = :holder', values: { ':holder': holder } };
}
