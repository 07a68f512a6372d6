import type { Write } from '../../kubernetes/write.ts';
import type { Goal } from '../workload.ts';
import { ownFieldsOf } from './own-fields.ts';
import { type Pool, pace, type Shares, targetsOf } from './pace.ts';
import {
  createReplicaSet,
  deflate,
  markEmpty,
  nudge,
  pinAll,
  prune,
  resize,
  unpin,
  untouched,
} from './replica-set-writes.ts';
import type { Deployment } from './schemas.ts';
import { hashOf, poolOf, type Versions } from './versions.ts';
import { isBlueGreen, wishFor } from './wishes.ts';

/** The next writes that bring a held Deployment's own ReplicaSets to the goal. */
export function paceDeployment(deployment: Deployment, versions: Versions, goal: Goal): Write[] {
  const { all, current, stable } = versions;
  const shares = sharesOf(deployment, goal);
  const isMissing = shares.canary > 0 && !current;
  const { limits, minReadySeconds } = ownFieldsOf(deployment);
  const keep = goal.to === 'stable' ? goal.keep : undefined;
  const pools: Pool[] = all.map((set) => ({ ...poolOf(set, versions), routed: hashOf(set) === keep }));
  if (isMissing) pools.push({ role: 'canary', size: 0, ready: 0, available: 0, shrinking: false });
  const ceiling = Math.max(limits.ceiling, shares.canary + shares.rest);
  const sizes = pace(pools, targetsOf(pools, shares), { ...limits, ceiling });
  const wish = wishFor(deployment, versions, sizes, goal);
  // Created last, because Kubernetes answers with a write to the Deployment, which would refuse the wish.
  if (isMissing) return [...pinAll(deployment, versions), ...wish, createReplicaSet(deployment)];
  const marks = all.filter((set, index) => set !== stable && sizes[index] !== 0).flatMap(markEmpty);
  if (marks.length > 0) return marks;
  if (sizes.some((size, index) => size !== pools[index]?.size)) {
    const writes = [...pinAll(deployment, versions), ...wish, ...resize(deployment, all, sizes)];
    return [...untouched(versions, writes).map(nudge), ...writes];
  }

  const spared = shares.canary > 0 ? current : undefined;
  const tidying = [...wish, ...deflate(versions, minReadySeconds), ...prune(versions, spared)];
  // Unpinned before it has seen the last wish, Kubernetes could still act on the one before.
  return tidying.length === 0 && isObserved(deployment) ? unpinAtRest(versions, goal) : tidying;
}

export function isSettled(deployment: Deployment, versions: Versions, goal: Goal): boolean {
  if (paceDeployment(deployment, versions, goal).length > 0) return false;
  if (goal.to === 'step') return isObserved(deployment);
  const wanted = goal.to === 'new' ? versions.current : versions.stable;
  return versions.all.every((set) =>
    set === wanted
      ? set.spec.replicas === deployment.spec.replicas
      : set.spec.replicas + set.status.replicas === 0,
  );
}

function sharesOf({ spec: { replicas } }: Deployment, goal: Goal): Shares {
  if (goal.to === 'new') return { canary: replicas, rest: 0, keepSuperseded: false };
  if (goal.to === 'stable') return { canary: 0, rest: replicas, keepSuperseded: false };
  const canary = goal.style === 'Canary' ? 0 : goal.canary;
  return { canary, rest: isBlueGreen(goal) ? replicas : replicas - canary, keepSuperseded: true };
}

/** Blue-green stays pinned: on a revert, Kubernetes would empty the new version before its traffic had left. */
function unpinAtRest({ all }: Versions, goal: Goal): Write[] {
  return goal.to === 'step' && goal.rest && !isBlueGreen(goal) ? unpin(all) : [];
}

function isObserved({ metadata, status }: Deployment): boolean {
  return status.observedGeneration >= metadata.generation;
}
