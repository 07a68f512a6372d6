import { expect, test } from 'vitest';
import type { Entry } from '../../simulation/model/store.ts';
import type { Action, Script } from '../../simulation/script.ts';
import { simulate } from '../../simulation/simulate.ts';

const script: Script = {
  style: 'canary',
  isRouted: true,
  graceSeconds: 1,
  replicas: 2,
  limits: { maxSurge: 1, maxUnavailable: 0 },
  steps: [{ share: 50, pause: null }],
  actions: [],
  faults: [],
  timing: 1,
};

const endings: { how: string; action: Action; isEnd: (entry: Entry) => boolean }[] = [
  {
    how: 'was rolled back',
    action: { deploy: 'v1' },
    isEnd: ({ object }) => JSON.stringify(object).includes('RolledBack'),
  },
  {
    how: 'lost its Rollout',
    action: 'delete the Rollout',
    isEnd: ({ resource, isDeleted }) => resource.kind === 'Rollout' && isDeleted,
  },
];

test.for(
  endings.flatMap((ending) =>
    ['BatchRelease', 'Deployment', 'Service', 'Ingress'].map((kind, at) => ({ ...ending, kind, at })),
  ),
)('a $kind whose creation lands after its release $how is removed', async ({ kind, at, action, isEnd }) => {
  const { problems, excuses, history } = await simulate({
    ...script,
    actions: [{ afterMs: 30_000, action }],
    faults: [{ on: 'create', kind: 'long stall', at }],
  });
  const since = history.slice(history.findIndex(isEnd));
  expect(since.filter(({ resource, before }) => resource.kind === kind && !before)).toHaveLength(1);
  expect([...problems, ...excuses]).toEqual([]);
});

test('whichever write stalls while the Rollout is deleted, no ReplicaSet stays pinned', async () => {
  for (let at = 0; at < 12; at++) {
    const { problems, struck } = await simulate({
      ...script,
      style: 'partition',
      isRouted: false,
      actions: [{ afterMs: 30_000, action: 'delete the Rollout' }],
      faults: [{ on: 'cluster write', kind: 'long stall', at }],
    });
    expect({ at, problems, stalls: struck.length }).toEqual({ at, problems: [], stalls: 1 });
  }
});
