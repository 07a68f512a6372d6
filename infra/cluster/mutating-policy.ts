/** A MutatingAdmissionPolicy, and the binding that applies it everywhere. */
export function mutatingPolicy(apiVersion: string, name: string, spec: object): object[] {
  return [
    { apiVersion, kind: 'MutatingAdmissionPolicy', metadata: { name }, spec },
    { apiVersion, kind: 'MutatingAdmissionPolicyBinding', metadata: { name }, spec: { policyName: name } },
  ];
}
