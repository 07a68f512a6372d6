import * as fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { allowance } from '../../../lib/capacity/growth.ts';
import {
  admitPod,
  applyPlacement,
  type Node,
  NodeTally,
  type Pod,
  type PodSpec,
  type Quota,
  quotaFit,
  type ResourceList,
} from '../../../lib/index.ts';

const asking = (requests: ResourceList, limits: ResourceList = {}): PodSpec => ({
  containers: [{ name: 'web', resources: { requests, limits } }],
});
const quota = (hard: ResourceList, used: ResourceList = {}, spec: Quota['spec'] = {}): Quota => ({
  metadata: { name: 'team' },
  spec,
  status: { hard, used },
});
const node = (name: string, allocatable: ResourceList): Node => ({
  metadata: { name, labels: { 'kubernetes.io/hostname': name, zone: 'a' } },
  spec: {},
  status: { allocatable },
});

function fitOn(nodes: Node[], spec: PodSpec, residents: Pod[] = []) {
  const tally = new NodeTally({ metadata: { namespace: 'shop', labels: { app: 'web' } }, spec });
  for (const each of nodes) tally.addNode(each);
  for (const each of residents) tally.addPod(each);
  return tally.fit();
}

test('what is not named is unlimited in a quota, and absent on a node', () => {
  expect(quotaFit([quota({ cpu: 4 })], asking({ cpu: 1 }))).toEqual({
    count: 4,
    limit: 'cpu',
    quota: 'team',
  });
  expect(fitOn([node('a', { cpu: 4 })], asking({ cpu: 1 }))).toMatchObject({ count: 0, limit: 'pods' });
});

test.each([
  ['limits.memory', '3Gi', '1Gi'],
  ['requests.cpu', '3', '500m'],
  ['requests.example.com/gpu', '2', '0'],
  ['hugepages-2Mi', '8Mi', '0'],
  ['pods', '5', '3'],
  ['count/pods', '5', '3'],
])('a quota on %s is counted', (limit, hard, used) => {
  const spec = asking({ cpu: 1, 'example.com/gpu': 1, 'hugepages-2Mi': '4Mi' }, { memory: '1Gi' });
  expect(quotaFit([quota({ [limit]: hard, services: 0 }, { [limit]: used })], spec)).toMatchObject({
    count: 2,
    limit,
  });
});

test('a quota on CPU refuses a container that states none', () => {
  expect(quotaFit([quota({ 'limits.cpu': 9 })], asking({ cpu: 1 }))).toMatchObject({
    count: 0,
    limit: 'limits.cpu, which container "web" must set',
  });
});

test('a quota counts only the pods in its scopes', () => {
  const high = { matchExpressions: [{ scopeName: 'PriorityClass', operator: 'In', values: ['high'] }] };
  const allowed = (spec: Quota['spec'], pod: PodSpec) => quotaFit([quota({ pods: 1 }, {}, spec)], pod).count;
  expect(allowed({ scopes: ['BestEffort'] }, asking({ cpu: 1 }))).toBe(Infinity);
  expect(allowed({ scopes: ['BestEffort', 'NotTerminating'] }, asking({}))).toBe(1);
  expect(allowed({ scopeSelector: high }, asking({}))).toBe(Infinity);
  expect(allowed({ scopeSelector: high }, admitPod(asking({}), { defaultPriorityClass: 'high' }))).toBe(1);
});

test('the commonest limit comes first, also on Node 20, which lacks Map.groupBy', () => {
  using _ = vi.spyOn(Map, 'groupBy').mockImplementation(() => expect.unreachable());
  const nodes = [
    node('a', { cpu: 4, pods: 1 }),
    ...['b', 'c'].map((name) => node(name, { cpu: 1, pods: 9 })),
  ];
  expect(fitOn(nodes, asking({ cpu: 1 }))).toEqual({ count: 3, limit: 'cpu, pods', eligible: 3 });
});

test('room is not pooled across nodes', () => {
  const nodes = ['a', 'b'].map((name) => node(name, { cpu: '1500m', pods: 110 }));
  expect(fitOn(nodes, asking({ cpu: 1 })).count).toBe(2);
});

test("a LimitRange's default request counts, unless the container has a limit", () => {
  const limitRanges = [{ spec: { limits: [{ type: 'Container', defaultRequest: { cpu: '500m' } }] } }];
  const nodes = [node('a', { cpu: 2, pods: 110 })];
  expect(fitOn(nodes, admitPod(asking({}), { limitRanges })).count).toBe(4);
  expect(fitOn(nodes, admitPod(asking({}, { cpu: 1 }), { limitRanges })).count).toBe(2);
});

test('a pod that has ended takes no room, and any other takes a slot', () => {
  const resident = (phase: string): Pod => ({
    metadata: { name: phase },
    spec: { ...asking({}), nodeName: 'a' },
    status: { phase },
  });
  expect(
    fitOn([node('a', { pods: 3 })], asking({}), ['Succeeded', 'Failed', 'Running'].map(resident)).count,
  ).toBe(2);
});

test('host anti-affinity allows one pod a node, beside other versions only if it tells them apart', () => {
  const nodes = ['a', 'b', 'c'].map((name) => node(name, { pods: 110 }));
  const avoiding = (matchLabelKeys: string[]): PodSpec =>
    applyPlacement(asking({}), {
      podAntiAffinity: {
        requiredDuringSchedulingIgnoredDuringExecution: [
          { topologyKey: 'kubernetes.io/hostname', labelSelector: {}, matchLabelKeys },
        ],
      },
    });
  const other = {
    metadata: { name: 'x', namespace: 'shop', labels: { app: 'old' } },
    spec: { ...asking({}), nodeName: 'a' },
  };
  expect(fitOn(nodes, avoiding([]))).toEqual({ count: 3, limit: 'anti-affinity', eligible: 3 });
  expect(fitOn(nodes, avoiding([]), [other]).count).toBe(2);
  expect(fitOn(nodes, avoiding(['app']), [other]).count).toBe(3);
});

test("a placement that contradicts the pod's nodeSelector leaves no eligible node", () => {
  const nodeSelectorTerms = [{ matchExpressions: [{ key: 'zone', operator: 'In' as const, values: ['b'] }] }];
  const spec = applyPlacement(
    { ...asking({}), nodeSelector: { zone: 'a' } },
    { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } },
  );
  expect(fitOn([node('a', { pods: 110 })], spec)).toEqual({ count: 0, limit: 'affinity', eligible: 0 });
});

test('the allowance is what exchanging pods one at a time reaches', async () => {
  const within = (min: number, max: number) => fc.integer({ min, max });
  const cases = fc.record({
    free: within(-10, 30),
    takes: within(1, 6),
    frees: within(0, 6),
    removes: within(0, 8),
    spare: within(-4, 10),
  });
  await fc.assert(
    fc.property(cases, ({ free, takes, frees, removes, spare }) => {
      let made = 0;
      while ((made + 1) * takes <= free + frees * Math.max(0, Math.min(removes, spare + made))) made++;
      const budget = { free: BigInt(free), takes: BigInt(takes), frees: BigInt(frees) };
      expect(allowance(budget, { adds: 0, surge: 0, removes, spare })).toBe(made);
    }),
    { seed: 1, numRuns: 3000 },
  );
});
