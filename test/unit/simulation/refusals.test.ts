import { expect, test, vi } from 'vitest';
import { ApiError } from '../../../lib/kubernetes/api-error.ts';
import { replicaSets } from '../../../lib/kubernetes/resources.ts';
import { World } from '../../simulation/world.ts';

test('while the cluster refuses a move, the status says so and the checks go on', async () => {
  await using world = new World(1);
  const { clock, store } = world;
  const check = { name: 'smoke', provider: 'none', webhook: {}, onError: 'Fail' };
  world.deploy({ replicas: 10 });
  await clock.pass(1000);
  world.plan({ steps: [2], stepwell: { checks: [{ ...check, intervalSeconds: 15, failureLimit: 6 }] } });
  await clock.pass(5000);
  world.deploy({ version: 'v2' });
  await clock.pass(8000);

  const patch = store.patch.bind(store);
  vi.spyOn(store, 'patch').mockImplementation((target, body, cause) => {
    if (cause.by === 'stepwell' && target.resource.kind === replicaSets.kind)
      throw new ApiError(403, 'denied');
    return patch(target, body, cause);
  });
  world.scale(20);
  await clock.pass(10_000);
  expect(store.state.rollout()?.status?.message).toBe('The cluster refused the next move: denied');
  await clock.pass(90_000);
  expect(store.state.rollout()?.status?.stepwell?.failure?.message).toContain('smoke');
});
