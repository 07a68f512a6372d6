import { labels } from '../../api/marks.ts';
import { deployments } from '../../kubernetes/resources.ts';
import { create, ownerReference, patch, refOf, remove, type Write } from '../../kubernetes/write.ts';
import { type CanaryPods, canaryTemplate, placementMark, replacementOf } from './canary-template.ts';
import { revisionOf } from './revision-of.ts';
import type { Deployment } from './schemas.ts';

/** `kubectl-kruise` finds a canary Deployment by this label. */
const kruiseLabel = 'rollouts.kruise.io/canary-deployment';

export function isCanaryOf(original: Deployment, { metadata }: Deployment): boolean {
  return (
    labels.canary in metadata.labels &&
    !metadata.deletionTimestamp &&
    metadata.ownerReferences.some((owner) => owner.uid === original.metadata.uid)
  );
}

export function isEmptyCanary({ metadata, spec }: Deployment): boolean {
  return labels.canary in metadata.labels && !metadata.deletionTimestamp && spec.replicas === 0;
}

export function currentCanary(original: Deployment, canaries: readonly Deployment[]): Deployment | undefined {
  const revision = revisionOf(original.spec.template);
  return canaries.find(({ metadata }) => metadata.labels[labels.canary] === revision);
}

/** Leaves one canary Deployment, of the current template and at least this size, or none for size 0. */
export function sizeCanary(
  original: Deployment,
  canaries: readonly Deployment[],
  size: number,
  pods: CanaryPods = {},
): Write[] {
  const canary = size > 0 ? currentCanary(original, canaries) : undefined;
  const unwanted = canaries.filter((other) => other !== canary);
  if (unwanted.length > 0) return unwanted.flatMap(retire);
  if (!canary) return size > 0 ? [createCanary(original, pods)] : [];
  const replacement = replacementOf(original, canary, pods);
  if (replacement) return [patch(deployments, canary.metadata, replacement)];
  // As in Kruise, a canary does not shrink with the original: its share of traffic has not changed.
  return canary.spec.replicas < size ? [scale(canary, size)] : [];
}

/** Emptied first, so that its pods are gone when it is. */
function retire(canary: Deployment): Write[] {
  if (canary.spec.replicas > 0) return [scale(canary, 0)];
  return canary.status.replicas > 0 ? [] : removeCanaries([canary]);
}

function scale({ metadata }: Deployment, replicas: number): Write {
  return patch(deployments, metadata, { spec: { replicas } });
}

export function removeCanaries(canaries: readonly Deployment[]): Write[] {
  return canaries.map(({ metadata }) => remove(deployments, metadata));
}

/** Empty, like a new ReplicaSet. */
function createCanary(original: Deployment, pods: CanaryPods): Write {
  const { metadata, spec } = original;
  const revision = revisionOf(spec.template);
  const template = canaryTemplate(original, pods);
  const name = `${metadata.name.slice(0, 220)}-canary-${revision}`;
  return create(refOf(deployments, { ...metadata, name }), {
    metadata: {
      labels: {
        [labels.canary]: revision,
        [labels.rollout]: metadata.labels[labels.rollout],
        ...(metadata.name.length <= 63 && { [kruiseLabel]: metadata.name }),
      },
      annotations: placementMark(pods),
      ownerReferences: [ownerReference(deployments, metadata, false)],
    },
    spec: {
      replicas: 0,
      minReadySeconds: spec.minReadySeconds,
      selector: { matchLabels: template.metadata.labels },
      template,
    },
  });
}
