import type { KubeConfig } from '@kubernetes/client-node';
import * as z from 'zod';
import type { Rule } from '../../infra/cluster/rbac.ts';
import { groupOf, type Role, roles } from '../../lib/api/roles.ts';
import { clientAs } from '../client-as.ts';
import type { Limit } from '../install/namespace-limit.ts';
import { type Finding, reinstall, someOf } from './finding.ts';

const names = z.array(z.string()).default([]);
const reviewSchema = z.object({
  status: z.object({
    resourceRules: z.array(
      z.object({ apiGroups: names, resources: names, verbs: names, resourceNames: names }),
    ),
  }),
});
const reviews = {
  apiVersion: 'authorization.k8s.io/v1',
  kind: 'SelfSubjectRulesReview',
  plural: 'selfsubjectrulesreviews',
};

/** Asks the API server, as each role, what that role may do. */
export async function checkRights(
  config: KubeConfig,
  needed: Record<Role, Rule[]>,
  limit: Limit,
): Promise<Finding> {
  const lacking: string[] = [];
  for (const role of roles) {
    const kube = clientAs(role, config).withSignal(AbortSignal.timeout(30_000));
    for (const namespace of limit ?? ['default']) {
      const { status } = reviewSchema.parse(
        await kube.create({ resource: reviews }, { spec: { namespace } }),
      );
      const granted = new Set(
        status.resourceRules.filter((rule) => rule.resourceNames.length === 0).flatMap(rightsIn),
      );
      const missing = needed[role].flatMap(rightsIn).filter((right) => !granted.has(right));
      lacking.push(
        ...missing.map((right) => `${groupOf(role)} may not ${right}${limit ? ` in ${namespace}` : ''}`),
      );
    }
  }
  if (lacking.length > 0) return { says: someOf(lacking), mend: reinstall };
  return { says: `each role has its rights in ${limit ? someOf(limit) : 'every namespace'}` };
}

function rightsIn({ apiGroups, resources, verbs }: Rule): string[] {
  const qualified = apiGroups.flatMap((group) =>
    resources.map((resource) => (group ? `${resource}.${group}` : resource)),
  );
  return qualified.flatMap((resource) => verbs.map((verb) => `${verb} ${resource}`));
}
