import type { TrafficRouting } from '../../../api/traffic-routing.ts';
import { partOf } from '../../../release/sighting.ts';
import type { Router } from '../../router.ts';
import { sightRoute } from '../sight-route.ts';
import { canaryIngressRoute, copyNames } from './canary-ingress-route.ts';
import { type IngressClass, ingressClasses } from './ingress-classes.ts';
import { ingresses, ingressSchema } from './ingress-schema.ts';

function classOf({ ingress }: TrafficRouting): IngressClass | undefined {
  return ingressClasses.get(ingress?.classType || 'nginx');
}

function namesOf(routing: TrafficRouting): string[] {
  const { ingress, service } = routing;
  return ingress && classOf(routing) ? [ingress.name, ...copyNames(ingress.name, service)] : [];
}

/** Routes through a canary Ingress, for the controllers in `ingressClasses`. */
export const ingressRouter: Router = {
  watched: [sightRoute(ingresses, { optional: false })],
  partsOf: (routing) => namesOf(routing).map((name) => partOf(ingresses.kind, name)),
  async read({ kube, namespace, rollout, routing, stable, canary }) {
    const ingressClass = classOf(routing);
    if (!routing.ingress || !ingressClass) return [];
    const [own, ...copies] = await Promise.all(
      namesOf(routing).map((name) => kube.get({ resource: ingresses, namespace, name }, ingressSchema)),
    );
    return [
      canaryIngressRoute({
        name: routing.ingress.name,
        ingressClass,
        rollout,
        stable: stable.name,
        canary: canary.name,
        canaryService: canary.service,
        own,
        copies: copies.filter((copy) => copy !== undefined),
      }),
    ];
  },
};
