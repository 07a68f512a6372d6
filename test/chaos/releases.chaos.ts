import { expect, test } from 'vitest';
import { keepsGrace } from '../harness/grace.ts';
import { brokenPromises } from '../harness/promises.ts';
import { beginRouted, nginx, type Routed } from '../harness/routed.ts';
import { routingCrds } from '../harness/routing-crds.ts';
import { startStage } from '../harness/stage.ts';
import { Story } from '../harness/story.ts';
import { startFrontServer } from './front-server.ts';
import { torment } from './torment.ts';

const count = Number(process.env.STEPWELL_CHAOS_RELEASES ?? 50);
const styles = ['partition', 'canary', 'blue-green'] as const;
const grace = 2;
/** A recorder knows when it saw a change, which on a busy machine is a while after it was made. */
const recorderLagMs = 1000;

test.for([
  { how: 'with the watcher', watcher: true },
  { how: 'by sweeps alone', watcher: false },
])(`${count} routed releases end $how, keep every promise and leave nothing behind`, async ({ watcher }) => {
  await using held = new AsyncDisposableStack();
  const stage = held.adopt(await startStage({ host: false, crds: routingCrds }), (started) => started.stop());
  const server = held.use(await startFrontServer(stage));
  const stories = Array.from({ length: count }, () =>
    held.adopt(new Story(stage), ({ recorder }) => recorder.stop()),
  );

  const over = new AbortController();
  const started = Date.now();
  const tormenting = torment({ server, stateDir: stage.stateDir, watcher }, over.signal);
  const endings = await Promise.allSettled(stories.map(release));
  over.abort();
  const blows = await tormenting;
  console.log(`${Math.round((Date.now() - started) / 1000)} s:`, blows);
  expect.soft(Object.values(blows), 'each kind of blow fell').not.toContain(0);

  expect
    .soft(endings.flatMap((ending) => (ending.status === 'rejected' ? [String(ending.reason)] : [])))
    .toEqual([]);
  const broken = stories.flatMap(({ recorder }) =>
    brokenPromises(recorder.history, [keepsGrace(grace * 1000 - recorderLagMs)]),
  );
  expect(broken).toEqual([]);
});

/** Every fifth release is reverted at its first pause. */
async function release(story: Story, index: number): Promise<void> {
  const traffic = await begin(story, index);
  await story.deploy({ version: 'v2' });
  await story.reports({ currentStepIndex: 1, currentStepState: 'StepPaused' });
  await traffic.splits(20);
  if (index % 5 === 4) {
    await story.deploy({ version: 'v1' });
    await story.ends('RolledBack', { v1: 3 });
  } else {
    await story.approve();
    await story.ends('Promoted', { v2: 3 });
  }
  await traffic.isRestored();
}

async function begin(story: Story, index: number): Promise<Routed> {
  await story.open();
  const steps = [
    { replicas: 1, traffic: '20%' },
    { replicas: '50%', traffic: '50%', pause: { duration: 1 } },
  ];
  return beginRouted(
    story,
    { replicas: 3, maxSurge: 1 },
    { style: styles[index % styles.length], route: nginx, steps, grace },
  );
}
