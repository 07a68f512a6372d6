import { labels } from '../../lib/api/marks.ts';
import { planOf } from '../../lib/api/plan.ts';
import type { Rollout } from '../../lib/api/rollout.ts';
import type { KubeObject } from '../../lib/kubernetes/object.ts';
import { pods, replicaSets, services } from '../../lib/kubernetes/resources.ts';
import { selects } from '../../lib/kubernetes/selector.ts';
import { serviceSchema } from '../../lib/routing/service.ts';
import {
  type Deployment,
  type ReplicaSet,
  replicaSetSchema,
} from '../../lib/workloads/deployment/schemas.ts';
import { type Change, ClusterState, isReady, versionOf } from './cluster-state.ts';
import { weightFollowsPods } from './traffic.ts';

/** One change, with the namespace as it is just after. */
export interface Moment extends Change {
  readonly before: KubeObject | undefined;
  readonly state: ClusterState;
  readonly deployment: Deployment;
}

/** Returns what is wrong, if anything. */
export type Promised = (moment: Moment) => string | undefined;

export function brokenPromises(history: readonly Change[], more: readonly Promised[] = []): string[] {
  return breachesIn(history, more)
    .filter((breach) => !turnedReadyLate(breach, history))
    .map(({ problem }) => problem);
}

/**
 * The pod was one too many for its ReplicaSet, which was shrunk by no more than the pods that its status called
 * unready. No writer can know more.
 */
export function turnedReadyLate(
  { change, problem }: { change: Change; problem: string },
  history: readonly Change[],
): boolean {
  if (!problem.includes('Ready pods, below')) return false;
  const ownerOf = ({ metadata }: Pick<KubeObject, 'metadata'>): unknown => metadata.ownerReferences[0]?.uid;
  const owner = ownerOf(change.object);
  const state = new ClusterState();
  let sized: ReplicaSet | undefined;
  for (const earlier of history.slice(0, history.indexOf(change))) {
    state.apply(earlier);
    if (earlier.object.metadata.uid !== owner) continue;
    const set = earlier.isDeleted ? undefined : replicaSetSchema.parse(earlier.object);
    if (set?.spec.replicas !== sized?.spec.replicas) sized = set;
  }
  if (!sized || sized.status.readyReplicas > sized.spec.replicas) return false;
  return state.pods.filter((pod) => ownerOf(pod) === owner).length > sized.spec.replicas;
}

/** Replays a namespace's history. The promises bind while a workload is held. */
export function breachesIn<T extends Change>(
  history: readonly T[],
  more: readonly Promised[],
): { change: T; problem: string }[] {
  const state = new ClusterState();
  return history.flatMap((change) => {
    const before = state.apply(change);
    const { deployment } = state;
    if (!deployment?.metadata.annotations['stepwell.dev/hold']) return [];
    const moment = { ...change, before, state, deployment };
    return [...promises, ...more]
      .flatMap((promise) => promise(moment) ?? [])
      .map((problem) => ({ change, problem }));
  });
}

const keepsItsFloor: Promised = ({ resource, object, isDeleted, before, state, deployment }) => {
  const isRemoved = (isDeleted || object.metadata.deletionTimestamp) && !before?.metadata.deletionTimestamp;
  if (resource !== pods || !isRemoved || !before || !isReady(before)) return undefined;
  const { replicas } = deployment.spec;
  const surge = own(deployment, 'max-surge', Math.ceil);
  const floor = replicas - (own(deployment, 'max-unavailable', Math.floor) || (surge ? 0 : 1));
  // A canary's pod that every Service has left gets no requests, so it is no capacity.
  const selectors = state.all(services, serviceSchema).map(({ spec }) => ({ matchLabels: spec.selector }));
  const isIdle = selectors.length > 0 && !selectors.some((it) => selects(it, object.metadata.labels));
  if (labels.canary in object.metadata.labels && isIdle) return undefined;
  const ready = state.pods.filter(isReady).length;
  return ready < floor
    ? `removing ${object.metadata.name} left ${ready} Ready pods, below ${floor}`
    : undefined;
};

const keepsItsCeiling: Promised = (moment) => {
  if (!growthIn(moment)) return undefined;
  const { state, deployment } = moment;
  const step = rolloutIn(moment)?.spec.strategy.blueGreen ? deployment.spec.replicas : 0;
  const ceiling = deployment.spec.replicas + Math.max(step, own(deployment, 'max-surge', Math.ceil));
  const asked = state.replicaSets.reduce((total, { spec }) => total + spec.replicas, 0);
  return asked > ceiling ? `${asked} pods were asked for, above ${ceiling}` : undefined;
};

const nothingSlipsPast: Promised = (moment) => {
  const grown = growthIn(moment);
  const rollout = rolloutIn(moment);
  const { replicas } = moment.deployment.spec;
  if (!grown || !rollout || grown.hash === moment.deployment.metadata.annotations['stepwell.dev/stable'])
    return undefined;
  const { currentStepState, stepwell } = rollout.status ?? {};
  const counts = planOf(rollout)
    .steps.slice(0, stepwell?.highestStep ?? 0)
    .map((step) => countOf(step.replicas, replicas, Math.ceil));
  const isPromoted = currentStepState === 'Completed' && rollout.status?.phase === 'Progressing';
  const allowed = isPromoted ? replicas : Math.max(0, ...counts);
  return grown.size > allowed
    ? `${grown.version} grew to ${grown.size} pods when ${allowed} were allowed`
    : undefined;
};

const promises = [keepsItsFloor, keepsItsCeiling, nothingSlipsPast, weightFollowsPods];

function rolloutIn({ state, deployment }: Moment): Rollout | undefined {
  return state.rollout(deployment.metadata.labels['stepwell.dev/rollout']);
}

/** A ReplicaSet of the user's Deployment growing, unless Kubernetes did it to follow a new `replicas`. */
function growthIn({ resource, object, before, deployment }: Moment) {
  if (resource !== replicaSets || object.metadata.ownerReferences[0]?.uid !== deployment.metadata.uid)
    return undefined;
  const { metadata, spec } = replicaSetSchema.parse(object);
  const desired = 'deployment.kubernetes.io/desired-replicas';
  const isScaling =
    metadata.annotations[desired] !== before?.metadata.annotations[desired] &&
    metadata.labels['stepwell.dev/pinned'] !== String(spec.replicas);
  if (isScaling || spec.replicas <= (before ? replicaSetSchema.parse(before).spec.replicas : 0))
    return undefined;
  return {
    size: spec.replicas,
    hash: metadata.labels['pod-template-hash'],
    version: versionOf(spec.template),
  };
}

function own({ metadata, spec }: Deployment, field: string, round: (pods: number) => number): number {
  return countOf(metadata.annotations[`stepwell.dev/own-${field}`] ?? '', spec.replicas, round);
}

function countOf(amount: string | number, replicas: number, round: (pods: number) => number): number {
  const number = Number.parseInt(String(amount), 10);
  return String(amount).endsWith('%') ? round((number * replicas) / 100) : number;
}
