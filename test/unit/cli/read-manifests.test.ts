import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { readManifests } from '../../../cli/plan/read-manifests.ts';
import { scratchFolder } from '../aws/local-aws.ts';

it('reads scalars and merge keys as kubectl does', async () => {
  const file = join(await scratchFolder(), 'web.yaml');
  const spec = '{ <<: { paused: no }, defaultMode: 0644, day: 2026-01-01, at: 1:30 }';
  writeFileSync(file, `apiVersion: apps/v1\nkind: Deployment\nmetadata: { name: web }\nspec: ${spec}\n`);
  expect((await readManifests(file))[0]?.spec).toEqual({
    paused: false,
    defaultMode: 420,
    day: '2026-01-01',
    at: '1:30',
  });
});
