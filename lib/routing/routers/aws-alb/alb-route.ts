import type { Backend, Route, Split } from '../../router.ts';
import type { Ingress } from '../ingress/ingress-schema.ts';
import { alreadyRouted, unrouted } from '../missing-route.ts';
import { albPrefix } from './alb-annotations.ts';
import { AlbIngress, backendsIn } from './alb-ingress.ts';
import { albMisfit } from './alb-misfit.ts';
import { type Balancer, type Health, healthOf } from './balancer.ts';

export interface AlbView {
  readonly ingress: Ingress;
  readonly stable: Backend;
  readonly canary: Backend;
  /** Or why it could not be read. */
  readonly balancer: Balancer | string;
}

/** A target group exists, and checks its targets, only while some rule names it. */
const registering: Split = { weight: 0, matches: [] };

/** Requests move only to targets that the load balancer has found healthy. */
export function albRoute(view: AlbView): Route {
  const { ingress, stable, canary } = view;
  const title = `Ingress "${ingress.metadata.name}"`;
  const settings = { ...ingress.metadata.annotations, ...stable.service?.metadata.annotations };
  const isSticky = /\bstickiness\.enabled\s*=\s*true/.test(
    settings[`${albPrefix}target-group-attributes`] ?? '',
  );
  const alb = new AlbIngress(ingress, { stable: stable.name, canary: canary.name, isSticky });
  const weight = alb.weighing.shareOf(alb.actions);
  const problem = (split: Split | undefined): string | undefined => {
    const actions = backendsIn(alb.own).flatMap((backend) => alb.forwardOf(backend) ?? []);
    if (actions.some((it) => alb.weighing.namesCanary(it)))
      return alreadyRouted(title, `Service "${canary.name}"`);
    if (!actions.some((it) => alb.weighing.stableOf(it).length > 0)) return unrouted(title, stable.name);
    const misfit = albMisfit(alb, split);
    return misfit ? `${title} ${misfit}` : lostAuthentication(view, title);
  };
  return {
    title,
    problem,
    weight,
    writes(split) {
      if (split && problem(split)) return [];
      const next = allowed(split, weight, view);
      return next === 'stay' ? [] : alb.writes(next);
    },
    lag(split) {
      const lag = lagOf(split, alb, view);
      return lag && `${title}: ${lag}`;
    },
  };
}

function healthIn({ stable, canary, balancer }: AlbView): Record<'stable' | 'canary', Health> {
  const groups = typeof balancer === 'string' ? { stable: [], canary: [] } : balancer;
  return { stable: healthOf(stable, groups.stable), canary: healthOf(canary, groups.canary) };
}

/** As much of the split as the targets can carry now. */
function allowed(
  split: Split | undefined,
  weight: number | undefined,
  view: AlbView,
): Split | undefined | 'stay' {
  const { stable, canary } = healthIn(view);
  if (!split || split.isRetreat) return weight && isStableArriving(weight, stable, canary) ? 'stay' : split;
  if (weight === undefined || (canary.healthy.length === 0 && stable.healthy.length > 0)) return registering;
  return isHealthy(canary) || split.weight < weight ? split : 'stay';
}

/** Blue-green ends with the canary's pods joining the stable Service, where they register anew. */
function isStableArriving(weight: number, stable: Health, canary: Health): boolean {
  if (weight === 100 && canary.healthy.some((id) => stable.pending.includes(id))) return true;
  return stable.healthy.length === 0 && stable.pending.length > 0 && canary.healthy.length > 0;
}

function isHealthy({ healthy, pending, unhealthy }: Health): boolean {
  return healthy.length > 0 && pending.length + unhealthy.length === 0;
}

function lagOf(split: Split | undefined, alb: AlbIngress, view: AlbView): string | undefined {
  const { balancer } = view;
  if (typeof balancer === 'string') return balancer;
  const { stable, canary } = healthIn(view);
  if (split && !split.isRetreat && !isHealthy(canary)) return awaited(view.canary.name, canary);
  if (stable.pending.length > 0) return awaited(view.stable.name, stable);
  if (isApplied(split, alb, balancer)) return undefined;
  return `waiting for the load balancer to ${split ? 'apply the new rules' : 'drop the canary'}; if this lasts, read the Ingress's Events`;
}

function awaited(service: string, { healthy, pending, unhealthy }: Health): string {
  const total = healthy.length + pending.length + unhealthy.length;
  if (total === 0)
    return `waiting for the AWS Load Balancer Controller to create a target group for Service "${service}"`;
  const failing = unhealthy.length > 0 ? `; ${unhealthy[0]} fails its health check` : '';
  return `waiting for the targets of Service "${service}": ${healthy.length} of ${total} are healthy${failing}`;
}

function isApplied(split: Split | undefined, alb: AlbIngress, { rules }: Balancer): boolean {
  if (!split) return rules.length === 0;
  const written = new Set(alb.actions.map((action) => alb.weighing.shareOf([action])));
  const shares = rules.flatMap(({ stableWeight, canaryWeight }) =>
    stableWeight === undefined ? [] : [Math.round((100 * canaryWeight) / (canaryWeight + stableWeight))],
  );
  const matching = rules.filter(({ stableWeight }) => stableWeight === undefined);
  if (matching.length > 0) shares.push(0);
  const hasRule = ({ headers = [], queryParams = [] }: Split['matches'][number]): boolean =>
    matching.some(({ conditions }) =>
      [...headers, ...queryParams].every(({ name, value }) => conditions.includes(`${name}=${value}`)),
    );
  return (
    written.symmetricDifference(new Set(shares)).size === 0 &&
    (split.matches.length > 0 ? split.matches.every(hasRule) : matching.length === 0)
  );
}

/** The controller reads a Service's auth annotations only for an action with one target group. */
function lostAuthentication({ stable }: AlbView, title: string): string | undefined {
  const key = Object.keys(stable.service?.metadata.annotations ?? {}).find((it) =>
    it.startsWith(`${albPrefix}auth-`),
  );
  return (
    key &&
    `Service "${stable.name}" has ${key}, which a weighted rule would ignore; move its auth annotations to ${title}`
  );
}
