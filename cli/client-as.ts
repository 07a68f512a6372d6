import type { KubeConfig } from '@kubernetes/client-node';
import { groupOf, type Role } from '../lib/api/roles.ts';
import { connect } from '../lib/kubernetes/connection.ts';
import { KubeClient } from '../lib/kubernetes/kube-client.ts';

/** Impersonates one of Stepwell's roles. The webhook's configuration knows a command by this username. */
export function clientAs(role: Role, config: KubeConfig): KubeClient {
  return new KubeClient(connect(config, { user: 'stepwell', groups: [groupOf(role)] }));
}
