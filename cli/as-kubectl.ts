import type { Tags } from 'yaml';

/** kubectl reads YAML 1.1, in which `yes` is true and `0644` is octal, but leaves dates and `1:30` as text. */
export const asKubectl = {
  version: '1.1',
  logLevel: 'error',
  customTags: (tags: Tags): Tags =>
    tags.filter(
      (tag) => typeof tag === 'string' || !(tag.tag.endsWith(':timestamp') || tag.format === 'TIME'),
    ),
} as const;
