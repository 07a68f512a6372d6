import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { lintText } from '../../../cli/lint/lint-text.ts';

// That lint and the API server agree is checked for every case under test/api, by `tryApply`.

const valid = `apiVersion: rollouts.kruise.io/v1beta1
kind: Rollout
metadata:
  name: web
spec:
  workloadRef: { apiVersion: apps/v1, kind: Deployment, name: web }
  strategy:
    canary:
      steps:
        - replicas: 20%
        - replicas: 50%
          pause: { duration: 10 }
`;
const report = (text: string): string[] =>
  lintText(text).findings.map(({ line, field, reason }) => `${line} ${field}: ${reason}`);

it.each<[string, string, RegExp]>([
  ['50%', '10%', /^11 spec.strategy.canary.steps\[1\].replicas: must not be less/],
  ['50%', 'half', /^11 .*replicas: must be a count of at least 1, or a percentage/],
  ['50%', '1.5', /^11 .*replicas: must be a whole number or a percentage/],
  ['pause:', 'puase:', /^12 .*steps\[1\].puase: unknown field; the fields here are .*pause/],
  ['pause:', 'constructor:', /^12 .*constructor: unknown field/],
  [
    'duration: 10',
    'duration: 10s',
    /^12 .*pause.duration: must be a number, with no .* unit. Seconds to wait/,
  ],
  ['duration: 10', 'duration: 1.5', /^12 .*pause.duration: must be a whole number/],
  ['50%', '150%', /^11 .*replicas: must be .* a percentage from 1% to 100%/],
  ['pause: { duration: 10 }', 'traffic: 20', /^12 .*traffic: must be a percentage from 1% to 100%/],
  ['name: web }', 'name: 7 }', /^6 spec.workloadRef.name: must be a string; put it in quotes/],
  [', name: web }', ' }', /^6 spec.workloadRef.name: is required/],
  ['- replicas: 20%', '- pause: {}', /^10 .*steps\[0\].replicas: is required/],
  ['  name: web\n', '  name: Web\n', /^4 metadata.name: must be lower-case/],
  ['  name: web\n', '  labels: {}\n', /^3 metadata.name: is required/],
  ['  name: web\n', '  name: web\n  labels: { live: yes }\n', /^5 metadata.labels.live: .*put it in quotes/],
  [
    '  name: web\n',
    '  name: web\n  annotations:\n    rollouts.kruise.io/rolling-style: canary\n',
    /^6 metadata.annotations\[rollouts.kruise.io\/rolling-style\]: contradicts/,
  ],
  ['v1beta1', 'v1', /^1 apiVersion: must be rollouts.kruise.io\/v1alpha1 or/],
  ['rollouts.kruise.io', 'rollout.kruise.io', /^1 apiVersion: must be/],
  ['kind: Rollout', 'kind: TrafficRouting', /^2 kind: Stepwell does not serve TrafficRouting/],
  ['  strategy:', '\tstrategy:', /^7 : invalid YAML/],
  ['20%', '*missing', /^1 : invalid YAML: .*missing/],
])('with %j written as %j, gives the line, the field and the reason', (from, to, expected) => {
  expect(report(valid.replace(from, to))).toEqual([expect.stringMatching(expected)]);
});

it('counts lines across documents, and passes over empty ones and other kinds', () => {
  const others = '---\n# nothing\n---\napiVersion: argoproj.io/v1alpha1\nkind: Rollout\n---\n';
  const text = `${others}${valid.replace('20%', '0%').replace('10 }', '-1 }')}---\n${valid}`;
  const { checked, findings } = lintText(text.replaceAll('\n', '\r\n'));
  expect([checked, findings.map(({ line }) => line)]).toEqual([2, [16, 18]]);
});

it('looks inside a List', () => {
  const item = valid.replace('50%', '5%').replaceAll('\n', '\n    ');
  expect(report(`apiVersion: v1\nkind: List\nitems:\n  - ${item}`)).toEqual([
    expect.stringMatching(/^14 spec.strategy.canary.steps\[1\]/),
  ]);
});

it('reads scalars, nulls and merge keys as kubectl does', () => {
  const text = valid
    .replace('  name: web\n', '  name: web\n  annotations: { day: 2026-01-01, at: 1:30 }\n')
    .replace('    canary:', '    paused: no\n    canary:')
    .replace('- replicas: 20%', '- &first { replicas: 20%, pause: }\n        - <<: *first');
  expect(lintText(text)).toEqual({ checked: 1, findings: [] });
});

it('refuses a BatchRelease, which only Stepwell may create', () => {
  const text = valid
    .replace('kind: Rollout', 'kind: BatchRelease')
    .replace(/ {2}strategy:.*/s, '  releasePlan: {}');
  expect(report(text)).toEqual([expect.stringContaining('create a Rollout instead')]);
});

it('passes every example', () => {
  const texts = globSync(join(import.meta.dirname, '../../../examples/**/*.yaml'))
    .map((file) => readFileSync(file, 'utf8'))
    .filter((text) => /^kind: Rollout$/m.test(text));
  expect(texts.length).toBeGreaterThan(8);
  expect(texts.flatMap(report)).toEqual([]);
});
