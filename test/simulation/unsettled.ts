import { isDeepStrictEqual } from 'node:util';
import { labels, wishes } from '../../lib/api/marks.ts';
import { batchReleases, deployments, services } from '../../lib/kubernetes/resources.ts';
import { serviceSchema } from '../../lib/routing/service.ts';
import { type ClusterState, countByVersion } from '../harness/cluster-state.ts';
import { type AppOptions, deploymentManifest } from '../harness/manifests.ts';
import { service } from '../harness/routed.ts';
import { ingresses } from '../harness/traffic.ts';
import type { World } from './world.ts';

/** What keeps a run from being over. It may end released, failed, or with its Rollout deleted or disabled. */
export function unsettled({ store: { state }, app }: World): string | undefined {
  const rollout = state.rollout();
  if (!rollout || rollout.status?.phase === 'Disabled')
    return markIn(state) ?? unrestored(state, app) ?? leftoverIn(state);
  const { annotations = {} } = state.deployment?.metadata ?? {};
  const { phase, message, observedGeneration } = rollout.status ?? {};
  if (observedGeneration !== rollout.metadata.generation) return 'the Rollout has not been seen';
  if (phase === 'Failed' && app.version === 'broken') return leftoverIn(state);
  if (phase !== 'Healthy' || wishes.hold in annotations) return `${phase}: ${message}`;
  return unrestored(state, app) ?? unreleased(state, app) ?? leftoverIn(state);
}

function markIn({ deployment }: ClusterState): string | undefined {
  const marks = { ...deployment?.metadata.labels, ...deployment?.metadata.annotations };
  const mark = Object.keys(marks).find((key) => key.startsWith('stepwell.dev/'));
  return mark && `the Deployment still has ${mark}`;
}

function unrestored({ deployment, replicaSets }: ClusterState, app: AppOptions): string | undefined {
  const { strategy } = deploymentManifest(app).spec;
  const written = { ...deployment?.spec, strategy, minReadySeconds: 0, progressDeadlineSeconds: 600 };
  if (!isDeepStrictEqual(written, deployment?.spec)) return "the user's fields are not restored";
  const isPinned = replicaSets.some(({ metadata }) => labels.pinned in metadata.labels);
  return isPinned ? 'a ReplicaSet is still pinned' : undefined;
}

function unreleased(
  { deployment, pods }: ClusterState,
  { version = 'v1', replicas }: AppOptions,
): string | undefined {
  if (deployment?.spec.paused) return 'the Deployment is still paused';
  const counts = countByVersion(pods);
  return isDeepStrictEqual(counts, replicas ? { [version]: replicas } : {})
    ? undefined
    : `the pods are ${JSON.stringify(counts)}`;
}

function leftoverIn(state: ClusterState): string | undefined {
  for (const resource of [deployments, services, ingresses, batchReleases]) {
    const made = state.objects(resource).find(({ metadata }) => metadata.ownerReferences.length > 0);
    if (made) return `${resource.kind} ${made.metadata.name} is left behind`;
  }
  const isPinned = state
    .all(services, serviceSchema)
    .some(({ spec }) => !isDeepStrictEqual(spec.selector, service.spec.selector));
  return isPinned ? 'the Service is still pinned' : undefined;
}
