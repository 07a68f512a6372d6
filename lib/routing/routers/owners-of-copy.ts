import type { Metadata } from '../../kubernetes/object.ts';
import { type Resource, services } from '../../kubernetes/resources.ts';
import { ownerReference } from '../../kubernetes/write.ts';
import type { Service } from '../service.ts';

/** A copy belongs to the Service that it leads to, so Kubernetes collects one whose creation lands too late. */
export function ownersOfCopy(resource: Resource, original: Metadata, leadsTo: Service | undefined): object[] {
  return [
    leadsTo ? ownerReference(services, leadsTo.metadata, false) : ownerReference(resource, original, false),
  ];
}
