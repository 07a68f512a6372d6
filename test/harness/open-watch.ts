import { setTimeout as delay } from 'node:timers/promises';
import { hasStatus } from '../../lib/kubernetes/api-error.ts';
import type { KubeClient } from '../../lib/kubernetes/kube-client.ts';

/** The API server answers 429 until its cache of a newly installed kind is ready. */
export async function openWatch(
  kube: KubeClient,
  ...what: Parameters<KubeClient['watch']>
): ReturnType<KubeClient['watch']> {
  for (;;) {
    try {
      return await kube.watch(...what);
    } catch (error) {
      if (!hasStatus(error, 429)) throw error;
      await delay(100);
    }
  }
}
