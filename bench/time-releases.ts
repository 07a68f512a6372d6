import { setTimeout as delay } from 'node:timers/promises';
import type { Apps, Timing } from './apps.ts';

const warmUps = 3;
const warmUpMs = 8000;
const sampleMs = 30_000;
/** The last old pods are still being deleted when a release ends. */
const restMs = 100;

/** Times up to `runs` releases, one after another. Slow ones get fewer runs. */
export async function timeReleases(apps: Apps, runs: number): Promise<Timing[]> {
  await repeat(apps, Math.min(warmUps, runs), warmUpMs);
  return repeat(apps, runs, sampleMs);
}

async function repeat(apps: Apps, most: number, budgetMs: number): Promise<Timing[]> {
  const timings: Timing[] = [];
  const start = performance.now();
  while (timings.length < most && performance.now() - start < budgetMs) {
    await delay(restMs);
    timings.push(await apps.release());
  }
  return timings;
}
