import { rollouts } from '../../lib/kubernetes/resources.ts';
import { writesTo } from './crds.ts';
import { validatingPolicy } from './validating-policy.ts';

/** Refuses a Rollout where Stepwell would never see it, and so would never protect its workload. */
export function namespacesPolicy(namespaces: readonly string[]): object[] {
  return validatingPolicy('stepwell-namespaces', {
    matchConstraints: writesTo(rollouts, ['CREATE']),
    validations: [
      {
        expression: `request.namespace in ${JSON.stringify(namespaces)}`,
        message: `metadata.namespace: Stepwell serves only ${namespaces.join(', ')}; add this one to the cluster's namespaces in stepwell.yaml`,
      },
    ],
  });
}
