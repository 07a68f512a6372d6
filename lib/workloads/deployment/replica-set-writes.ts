import { labels } from '../../api/marks.ts';
import { deployments, replicaSets } from '../../kubernetes/resources.ts';
import { create, ownerReference, patch, refOf, remove, type Write } from '../../kubernetes/write.ts';
import { sum } from './pace.ts';
import { revisionOf } from './revision-of.ts';
import {
  type Deployment,
  desiredReplicas,
  maxReplicas,
  podTemplateHash,
  type ReplicaSet,
} from './schemas.ts';
import { isInflated, type Versions } from './versions.ts';

const nudged = 'stepwell.dev/nudged';

/** The template's ReplicaSet, empty: only a patch, which a stale reader cannot make, ever starts a pod. */
export function createReplicaSet({ metadata, spec }: Deployment): Write {
  const revision = revisionOf(spec.template);
  const hash = { [podTemplateHash]: revision };
  const podLabels = { ...spec.template.metadata.labels, ...hash };
  const name = `${metadata.name.slice(0, 240)}-${revision}`;
  return create(refOf(replicaSets, { ...metadata, name }), {
    metadata: {
      labels: podLabels,
      annotations: { [nudged]: 'true' },
      ownerReferences: [ownerReference(deployments, metadata, true)],
    },
    spec: {
      replicas: 0,
      minReadySeconds: spec.minReadySeconds,
      selector: { ...spec.selector, matchLabels: { ...spec.selector.matchLabels, ...hash } },
      template: { ...spec.template, metadata: { ...spec.template.metadata, labels: podLabels } },
    },
  });
}

/** Before it gets pods, so that `untouched` still finds it once the template has changed again. */
export function markEmpty(set: ReplicaSet): Write[] {
  return set.spec.replicas > 0 || isMarked(set) ? [] : [nudge(set)];
}

/** Pins each ReplicaSet that has pods. Kubernetes may scale one to a stale pin, or through one that knows an old `replicas`. */
export function pinAll({ spec }: Deployment, { all, stable }: Versions): Write[] {
  const isLoose = (set: ReplicaSet): boolean =>
    set.metadata.labels[labels.pinned] !== String(set.spec.replicas) ||
    set.metadata.annotations[desiredReplicas] !== String(spec.replicas);
  const sets = all.filter((set) => set.spec.replicas > 0);
  const total = sum(sets.map((set) => set.spec.replicas));
  // What Kubernetes has yet to scale falls to whichever is still loose, so pods go to stable and come from the others.
  const isGrowing = sets.some(
    ({ metadata }) => Number(metadata.annotations[desiredReplicas]) < spec.replicas,
  );
  const rank = (set: ReplicaSet): number => Number((set === stable) === isGrowing);
  return sets
    .filter(isLoose)
    .sort((a, b) => rank(a) - rank(b))
    .map((set) => pin(set, set.spec.replicas, spec.replicas, total));
}

/** Shrinks before it grows. */
export function resize({ spec }: Deployment, sets: readonly ReplicaSet[], sizes: readonly number[]): Write[] {
  return sets
    .map((set, index) => ({ set, by: (sizes[index] ?? 0) - set.spec.replicas }))
    .filter(({ by }) => by !== 0)
    .sort((a, b) => a.by - b.by)
    .map(({ set, by }) => pin(set, set.spec.replicas + by, spec.replicas, sum(sizes)));
}

function pin({ metadata }: ReplicaSet, replicas: number, desired: number, total: number): Write {
  const annotations = { [desiredReplicas]: String(desired), [maxReplicas]: String(Math.max(desired, total)) };
  return patch(replicaSets, metadata, {
    metadata: { labels: { [labels.pinned]: String(replicas) }, annotations },
    spec: { replicas },
  });
}

export function unpin(sets: readonly ReplicaSet[]): Write[] {
  return sets.filter(isMarked).map(unmark);
}

/**
 * The ReplicaSets that a move could size but these writes leave alone. Their versions must change too, or the rest
 * of an earlier move, still on its way, could land on top of this one.
 */
export function untouched({ all, stable }: Versions, writes: readonly Write[]): ReplicaSet[] {
  return all
    .filter((set) => set.spec.replicas > 0 || set === stable || isMarked(set))
    .filter(
      ({ metadata }) => !writes.some(({ ref }) => ref.resource === replicaSets && ref.name === metadata.name),
    );
}

/** Changes the version of a ReplicaSet that has no marks, and leaves none. */
export function touch(set: ReplicaSet): Write[] {
  return [nudge(set), unmark(set)];
}

function isMarked(set: ReplicaSet): boolean {
  return labels.pinned in set.metadata.labels || nudged in set.metadata.annotations;
}

function unmark({ metadata }: ReplicaSet): Write {
  return patch(replicaSets, metadata, {
    metadata: { labels: { [labels.pinned]: null }, annotations: { [nudged]: null } },
  });
}

/** Any change makes Kubernetes retry refused pods now, where its own backoff grows to many minutes. */
export function nudge({ metadata }: ReplicaSet): Write {
  const annotations = { [nudged]: nudged in metadata.annotations ? null : 'true' };
  return patch(replicaSets, metadata, { metadata: { annotations } });
}

/**
 * Scaled up from zero, a paused Deployment gives every pod to its template's ReplicaSet, else to the newest.
 * This deletes the empty ones that would win over the stable one, except `spared`.
 */
export function prune({ all, current, stable }: Versions, spared?: ReplicaSet): Write[] {
  if (!stable) return [];
  return all
    .filter((set, index) => set !== stable && (set === current || index > all.indexOf(stable)))
    .filter((set) => set !== spared && set.spec.replicas === 0)
    .map((set) => remove(replicaSets, set.metadata));
}

/** Kubernetes keeps `minReadySeconds` up to date on the template's ReplicaSet only. */
export function deflate({ all, current }: Versions, minReadySeconds: number): Write[] {
  return all
    .filter((set) => set !== current && isInflated(set))
    .map((set) => patch(replicaSets, set.metadata, { spec: { minReadySeconds } }));
}
