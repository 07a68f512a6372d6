import { hasStatus } from '../lib/kubernetes/api-error.ts';

/** Catches a failed list: a kind that the cluster does not serve has no objects. */
export function unlessUnserved(error: unknown): never[] {
  if (hasStatus(error, 404)) return [];
  throw error;
}
