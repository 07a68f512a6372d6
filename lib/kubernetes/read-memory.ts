import * as z from 'zod';
import type { Request } from './connection.ts';

const namedSchema = z.looseObject({ metadata: z.looseObject({ name: z.string() }) });
const listSchema = z.looseObject({ items: z.array(namedSchema) });

/**
 * What one run of a handler has read, kept up to date with its own writes, so that deciding again after a
 * write costs no request. What others write meanwhile shows as a conflict, or comes as another message.
 */
export class ReadMemory {
  readonly #answers = new Map<string, Promise<unknown>>();

  async through({ method, path }: Request, send: () => Promise<unknown>): Promise<unknown> {
    if (method === 'GET' || path.includes('dryRun')) {
      if (!this.#answers.has(path)) this.#answers.set(path, send());
      return this.#answers.get(path);
    }
    if (method !== 'PATCH') {
      // Also when it fails: a delete may find that the object has gone.
      this.#forget(method === 'POST' ? path : collectionOf(path));
      const made = await send();
      if (method === 'POST')
        this.#answers.set(
          `${path}/${encodeURIComponent(namedSchema.parse(made).metadata.name)}`,
          Promise.resolve(made),
        );
      return made;
    }
    const written = await send();
    await this.#replace(objectOf(path), written);
    return written;
  }

  async #replace(path: string, object: unknown): Promise<void> {
    this.#answers.set(path, Promise.resolve(object));
    const name = decodeURIComponent(path.slice(path.lastIndexOf('/') + 1));
    for (const [query, answer] of this.#answers) {
      if (!query.startsWith(`${collectionOf(path)}?`)) continue;
      const list = listSchema.parse(await answer);
      const index = list.items.findIndex((item) => item.metadata.name === name);
      // New labels may have brought it into a list that it was not in.
      if (index < 0) this.#answers.delete(query);
      else
        this.#answers.set(
          query,
          Promise.resolve({ ...list, items: list.items.map((item, at) => (at === index ? object : item)) }),
        );
    }
  }

  #forget(collection: string): void {
    for (const path of this.#answers.keys()) if (path.startsWith(collection)) this.#answers.delete(path);
  }
}

function collectionOf(path: string): string {
  return path.slice(0, path.lastIndexOf('/'));
}

/** Drops a subresource, which is whatever follows `namespaces/NS/PLURAL/NAME`. */
function objectOf(path: string): string {
  return path.replace(/(\/namespaces\/[^/]+\/[^/]+\/[^/]+)\/.+$/, '$1');
}
