import { readFileSync, statSync } from 'node:fs';
import { parseAllDocuments } from 'yaml';
import { reasonOf } from './reason-of.ts';

/** The documents of a YAML or JSON file, without the empty ones. */
export function readDocuments(file: string, maxMiB: number): unknown[] {
  try {
    if (statSync(file).size > maxMiB * 1024 * 1024) throw new Error(`it is larger than ${maxMiB} MiB`);
    const documents = parseAllDocuments(readFileSync(file, 'utf8'), { merge: true, logLevel: 'error' });
    const [mistake] = documents.flatMap(({ errors }) => errors);
    if (mistake) throw mistake;
    return documents.map((document): unknown => document.toJS()).filter(Boolean);
  } catch (error) {
    // After its first line, a YAML error quotes the file.
    throw new Error(`${file} cannot be read: ${reasonOf(error).replace(/:?\n.*/s, '')}`, { cause: error });
  }
}
