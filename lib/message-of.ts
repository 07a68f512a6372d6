/** An error's own words. */
export function messageOf(error: unknown): string {
  // Node reports a host name that refuses on each of its addresses this way, with no message of its own.
  if (error instanceof AggregateError && !error.message) return error.errors.map(messageOf).join('; ');
  return error instanceof Error ? error.message : String(error);
}
