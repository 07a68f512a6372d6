import * as z from 'zod';
import { mistakeInSyntax } from '../../lib/annotations/annotation-key.ts';
import { objectNameSchema } from '../../lib/api/object-ref.ts';
import { plainMessage } from '../../lib/config/plain-message.ts';
import type { Problem } from './problem.ts';

const maxAnnotationBytes = 256 * 1024;

const text = z.string();
const key = z
  .string()
  .refine((it) => !mistakeInSyntax(it), { error: ({ input }) => mistakeInSyntax(String(input)) });
const labelValue = text.regex(
  /^([A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?)?$/,
  'must be at most 63 letters, digits, "-", "_" and ".", and start and end with a letter or digit',
);
const unchecked = [
  'generateName',
  'selfLink',
  'uid',
  'resourceVersion',
  'generation',
  'creationTimestamp',
  'deletionTimestamp',
  'deletionGracePeriodSeconds',
  'ownerReferences',
  'finalizers',
  'managedFields',
];

const metadataSchema = z.strictObject({
  ...Object.fromEntries(unchecked.map((field) => [field, z.unknown().optional()])),
  name: text.refine(
    (name) => objectNameSchema.safeParse(name).success,
    'must be lower-case letters, digits, "-" and ".", and start and end with a letter or digit',
  ),
  namespace: text
    .regex(/^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)?$/, 'must be at most 63 lower-case letters, digits and "-"')
    .optional(),
  labels: z.record(key.regex(/^(?![^/]*[A-Z].*\/)/, 'must have a lower-case prefix'), labelValue).optional(),
  annotations: z
    .record(key, text)
    .refine(
      (map) => Buffer.byteLength(Object.entries(map).flat().join('')) <= maxAnnotationBytes,
      'must be at most 256 KiB in all',
    )
    .optional(),
});

/** What the API server refuses in the metadata of any object. */
export function metadataProblems(metadata: unknown): Problem[] {
  return (metadataSchema.safeParse(metadata, { error: plainMessage }).error?.issues ?? []).flatMap(
    (issue) => {
      const path = ['metadata', ...issue.path.map(String)];
      if (issue.code === 'unrecognized_keys')
        return issue.keys.map((field) => ({ path: [...path, field], reason: 'unknown field' }));
      return { path, reason: (issue.code === 'invalid_key' && issue.issues[0]?.message) || issue.message };
    },
  );
}
