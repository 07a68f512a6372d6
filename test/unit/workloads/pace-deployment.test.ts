import { expect, test } from 'vitest';
import { labels, saved, wishes } from '../../../lib/api/marks.ts';
import { replicaSets } from '../../../lib/kubernetes/resources.ts';
import { patch } from '../../../lib/kubernetes/write.ts';
import { DeploymentWorkload } from '../../../lib/workloads/deployment/deployment-workload.ts';
import { paceDeployment } from '../../../lib/workloads/deployment/pace-deployment.ts';
import { pinAll } from '../../../lib/workloads/deployment/replica-set-writes.ts';
import {
  deploymentSchema,
  desiredReplicas,
  type ReplicaSet,
  replicaSetSchema,
} from '../../../lib/workloads/deployment/schemas.ts';
import { versionsOf } from '../../../lib/workloads/deployment/versions.ts';
import type { Goal } from '../../../lib/workloads/workload.ts';
import { deploymentManifest } from '../../harness/manifests.ts';

const stored = { resourceVersion: '1', creationTimestamp: '' };
const deployment = deploymentSchema.parse({
  metadata: {
    ...stored,
    name: 'web',
    uid: 'web',
    labels: { [labels.enrolled]: 'web', [labels.rollout]: 'web' },
    annotations: { [wishes.hold]: 'held', [wishes.stable]: 'v1', [saved.maxSurge]: '2' },
  },
  spec: deploymentManifest({ version: 'v2', replicas: 2 }).spec,
  status: {},
});

function replicaSet(
  version: string,
  { size = 0, ready = size, pinned = size }: Record<string, number>,
): ReplicaSet {
  return replicaSetSchema.parse({
    metadata: {
      ...stored,
      name: version,
      uid: version,
      labels: { 'pod-template-hash': version, [labels.pinned]: String(pinned) },
      annotations: { [desiredReplicas]: '2' },
      ownerReferences: [{ kind: 'Deployment', name: 'web', uid: 'web' }],
    },
    spec: { replicas: size, template: deploymentManifest({ version }).spec.template },
    status: { replicas: size, readyReplicas: ready, availableReplicas: ready },
  });
}

const writesFor = (goal: Goal, ...sets: ReplicaSet[]): unknown[] =>
  paceDeployment(deployment, versionsOf(deployment, sets), goal);

test('a pin that scaling has outdated is renewed before the surge is lowered', () => {
  const goal: Goal = { to: 'step', style: 'BlueGreen', canary: 1, rest: false };
  expect(
    writesFor(goal, replicaSet('v1', { size: 2, pinned: 1 }), replicaSet('v2', { size: 2, ready: 0 })),
  ).toMatchObject([
    { ref: { name: 'v1' }, body: { metadata: { labels: { [labels.pinned]: '2' } } } },
    { ref: { name: 'web' } },
    { ref: { name: 'v2' }, body: { spec: { replicas: 1 } } },
  ]);
});

test('a move first changes the version of the ReplicaSet that it does not size, even an empty one', () => {
  expect(
    writesFor({ to: 'new' }, replicaSet('v1', { size: 0 }), replicaSet('v2', { size: 1 })),
  ).toMatchObject([
    { ref: { name: 'v1' }, verb: 'patch' },
    { ref: { name: 'web' } },
    { ref: { name: 'v2' }, body: { spec: { replicas: 2 } } },
  ]);
});

test('an empty ReplicaSet is marked before it gets pods, so that a hand-back after a revert outdates that write', () => {
  const [stable, old] = [replicaSet('v1', { size: 2 }), replicaSet('v2', { size: 0 })];
  const unmarked = { ...old, metadata: { ...old.metadata, labels: { 'pod-template-hash': 'v2' } } };
  const annotations = { 'stepwell.dev/nudged': 'true' };
  expect(writesFor({ to: 'new' }, stable, unmarked)).toEqual([
    patch(replicaSets, old.metadata, { metadata: { annotations } }),
  ]);
  expect(writesFor({ to: 'new' }, stable).at(-1)).toMatchObject({
    verb: 'create',
    body: { metadata: { annotations } },
  });

  const marked = { ...unmarked, metadata: { ...unmarked.metadata, annotations } };
  const reverted = { ...deployment, spec: { ...deployment.spec, template: stable.spec.template } };
  const handBack = new DeploymentWorkload(reverted, [stable, marked], []).handBack('resume');
  expect(handBack.map(({ ref }) => ref.name)).toEqual(['v1', 'v2', 'web']);
});

test.for([
  { replicas: 4, order: ['v2', 'v1'] },
  { replicas: 1, order: ['v1', 'v2'] },
])(
  'while Kubernetes has yet to scale to $replicas, pins go on in the order $order',
  ({ replicas, order }) => {
    const scaled = { ...deployment, spec: { ...deployment.spec, replicas } };
    const versions = versionsOf(scaled, [replicaSet('v1', { size: 1 }), replicaSet('v2', { size: 1 })]);
    expect(pinAll(scaled, versions).map(({ ref }) => ref.name)).toEqual(order);
  },
);
