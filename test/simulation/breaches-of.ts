import { deployments, rollouts } from '../../lib/kubernetes/resources.ts';
import { keepsGrace } from '../harness/grace.ts';
import { breachesIn, turnedReadyLate } from '../harness/promises.ts';
import type { Entry } from './model/store.ts';

export interface Breach {
  readonly problem: string;
  readonly excuse: string | undefined;
}

/** Checks the promises after each write of a run. */
export function breachesOf(history: readonly Entry[], graceSeconds: number): Breach[] {
  return breachesIn(history, [keepsGrace(graceSeconds * 1000)]).map(({ change, problem }) => ({
    problem: `at version ${change.object.metadata.resourceVersion}, ${problem}`,
    excuse:
      excuseFor(change, history) ??
      (change.cause.by === 'stepwell' && turnedReadyLate({ change, problem }, history)
        ? 'the pod turned Ready after its controller last reported'
        : undefined),
  }));
}

function excuseFor(entry: Entry, history: readonly Entry[]): string | undefined {
  const { by, readAt = Infinity } = entry.cause;
  if (by === 'user') return "the user's own write";
  if (by === 'scaling') return 'Kubernetes followed a new replica count';
  // No write can be conditional on another object, so a change that comes after the last look is seen next time.
  const isOvertaken = history.slice(readAt, Number(entry.object.metadata.resourceVersion)).some(isNewWish);
  return isOvertaken ? 'the user changed course while the write was on its way' : undefined;
}

function isNewWish({ cause, resource, object, before, isDeleted }: Entry): boolean {
  const isChanged = isDeleted || object.metadata.generation !== before?.metadata.generation;
  return cause.by === 'user' && (resource === deployments || resource === rollouts) && isChanged;
}
