import { parseAllDocuments } from 'yaml';
import * as z from 'zod';
import { asKubectl } from '../as-kubectl.ts';
import { readText } from '../read-text.ts';

const map = z.looseObject({}).nullish();
const manifestSchema = z.looseObject({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: z.looseObject({
    name: z.string().default(''),
    namespace: z.string().nullish(),
    labels: map,
    annotations: map,
  }),
  spec: map,
});
export type Manifest = z.infer<typeof manifestSchema>;

const listSchema = z.object({ kind: z.literal('List'), items: z.array(z.unknown()) });

export async function readManifests(file: string): Promise<Manifest[]> {
  const parsed = parseAllDocuments(await readText(file), asKubectl);
  const [mistake] = parsed.flatMap(({ errors }) => errors);
  // After its first line, a YAML error quotes the file.
  if (mistake) throw new Error(`${file} cannot be read: ${mistake.message.replace(/:?\n.*/s, '')}`);
  const documents = parsed.map((document): unknown => document.toJS()).filter(Boolean);
  if (documents.length === 0) throw new Error(`${file} is empty`);
  return documents
    .flatMap((document) => listSchema.safeParse(document).data?.items ?? [document])
    .map((document, index) => {
      const { data } = manifestSchema.safeParse(document);
      if (data) return data;
      throw new Error(
        `${file}: object ${index + 1} is not a manifest; it needs apiVersion, kind and metadata`,
      );
    });
}
