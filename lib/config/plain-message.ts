import type * as z from 'zod';

const typeNames = new Map([
  ['array', 'a list'],
  ['boolean', 'true or false, with no quotes'],
  ['int', 'a whole number'],
  ['number', 'a number, with no quotes or unit'],
  ['object', 'a map of fields'],
  ['record', 'a map of fields'],
  ['string', 'a string'],
]);

/** A zod error map in the terms of someone who writes YAML. It never quotes the value, which may be a secret. */
export function plainMessage(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code !== 'invalid_type') return undefined;
  const { input, expected } = issue;
  if (input === undefined) return 'is required';
  if (input === null) return 'has no value; give it one or remove it';
  if (expected === 'string' && typeof input !== 'object') return 'must be a string; put it in quotes';
  return `must be ${typeNames.get(expected) ?? expected}`;
}
