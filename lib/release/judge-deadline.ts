import type { Plan } from '../api/plan.ts';
import type { Rollout } from '../api/rollout.ts';
import { digest } from '../digest.ts';
import type { Workload } from '../workloads/workload.ts';
import { subjectOf } from './capacity-report.ts';
import { fail } from './fail.ts';
import { type Situation, sooner, type Verdict } from './verdict.ts';

/** Pods take this long to start without anything being wrong. */
const quietSeconds = 15;

/**
 * Fails a release that has waited too long for its next ready pod. As in a Deployment, each pod beyond the most
 * that have been ready starts the time again. It runs only while the release waits for nothing but pods,
 * so an outage of Stepwell's own fails no release.
 */
export function judgeDeadline(verdict: Verdict, situation: Situation): Verdict {
  const { release, awaitsPods } = verdict;
  if (!release || !awaitsPods || release.heldSince || verdict.move) return verdict;
  const { rollout, plan, workload, trouble, now } = situation;
  const key = digest([release.revision, release.stage, release.step]);
  const stored = rollout.status?.stepwell?.waiting;
  const most = stored?.ready ?? 0;
  // After a scale-down, the most that have been ready may be out of reach.
  const isStalled = stored?.key === key && awaitsPods.ready <= most && most <= workload.replicas;
  const waiting = isStalled ? stored : { key, ready: awaitsPods.ready, since: new Date(now).toISOString() };
  const since = Date.parse(waiting.since ?? '');
  const seconds = deadlineSeconds(plan, workload);
  const dueAt = since + seconds * 1000;
  if (!isStalled || trouble === undefined) {
    return { ...verdict, waiting, wakeAt: sooner(verdict, since + stuckMs(plan, workload)) };
  }
  if (now >= dueAt) {
    const stalled = `${subjectOf(release, situation).toLowerCase()} had no new ready pod for ${seconds}s`;
    return fail(release, `${stalled} (${trouble})`, situation);
  }
  const isExplained = verdict.capacity?.reason === 'NodesShort';
  const message = isExplained ? verdict.message : `${verdict.message} (${trouble})`;
  return { ...verdict, message, waiting, wakeAt: sooner(verdict, dueAt) };
}

/** Whether it is time to ask why no pod becomes ready. */
export function isStuck({ status }: Rollout, plan: Plan, workload: Workload, now: number): boolean {
  return now >= Date.parse(status?.stepwell?.waiting?.since ?? '') + stuckMs(plan, workload);
}

function stuckMs(plan: Plan, workload: Workload): number {
  return Math.min(quietSeconds, deadlineSeconds(plan, workload)) * 1000;
}

function deadlineSeconds(plan: Plan, workload: Workload): number {
  return plan.progressDeadlineSeconds ?? workload.progressDeadlineSeconds;
}
