import * as z from 'zod';

const ruleSchema = z.object({ rule: z.string(), message: z.string(), fieldPath: z.string().default('') });

/** One field in a CRD's OpenAPI schema. */
export const schemaNodeSchema = z.looseObject({
  type: z.string().optional(),
  description: z.string().optional(),
  default: z.unknown().optional(),
  required: z.array(z.string()).default([]),
  'x-kubernetes-validations': z.array(ruleSchema).default([]),
  'x-kubernetes-list-map-keys': z.array(z.string()).optional(),
  get properties() {
    return z.record(z.string(), schemaNodeSchema).optional();
  },
  get additionalProperties() {
    return schemaNodeSchema.optional();
  },
  get items() {
    return schemaNodeSchema.optional();
  },
});
export type SchemaNode = z.infer<typeof schemaNodeSchema>;

export function fieldOf(
  { properties = {}, additionalProperties }: SchemaNode,
  key: string,
): SchemaNode | undefined {
  return Object.hasOwn(properties, key) ? properties[key] : additionalProperties;
}
