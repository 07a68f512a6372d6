import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { DynamoDBDocumentClient } from '@aws-sdk/lib-dynamodb';
import { leaseKind } from '../../lib/aws/lease.ts';
import { type Expression, type Item, Table } from '../../lib/aws/table.ts';
import type { Safeguard } from './faults.ts';
import type { Instance } from './instance.ts';

const neverCalled = DynamoDBDocumentClient.from(new DynamoDBClient({ region: 'none' }));

/** One instance's access to the items. It knows the expressions that the movers use, and throws at others. */
export class MemoryTable extends Table {
  readonly #items: Map<string, Item>;
  readonly #instance: Instance;
  readonly #without: Safeguard | undefined;

  constructor(items: Map<string, Item>, instance: Instance, without: Safeguard | undefined) {
    super(neverCalled, 'none');
    this.#items = items;
    this.#instance = instance;
    this.#without = without;
  }

  override withSignal(): Table {
    return this;
  }

  override get(id: string): Promise<Item | undefined> {
    // With no record to consult, every wait looks as if it were over.
    const isForgotten = this.#without === 'grace-record' && id.startsWith('grace#');
    return this.#instance.read(() => (isForgotten ? { endsAt: 0 } : this.#items.get(id)));
  }

  override put(id: string, fields: Item, condition?: Expression): Promise<boolean> {
    return this.#instance.write(() => this.#meets(id, condition) && Boolean(this.#keep(id, fields)));
  }

  override set(id: string, { text, values }: Expression): Promise<Item | undefined> {
    return this.#instance.write(() => {
      const item = { ...this.#items.get(id) };
      for (const assignment of text.split(/, (?=\w+ =)/)) {
        const [, plain, value = ''] = /^(\w+) = (:\w+)$/.exec(assignment) ?? [];
        if (plain) {
          item[plain] = values[value];
          continue;
        }
        const [, field = '', initial = '', added] = parts(
          /^(\w+) = if_not_exists\(\1, (:\w+)\)(?: \+ (:\w+))?$/,
          assignment,
        );
        item[field] ??= values[initial];
        if (added) item[field] = Number(item[field]) + Number(values[added]);
      }
      return this.#keep(id, item);
    });
  }

  override delete(id: string, condition?: Expression): Promise<Item | undefined> {
    return this.#instance.write(() => {
      if (this.#isIgnored(id)) return { holder: 'anyone', endsAt: 0, askers: 1 };
      const item = this.#items.get(id);
      return this.#meets(id, condition) && this.#items.delete(id) ? item : undefined;
    });
  }

  #keep(id: string, item: Item): Item {
    if (!this.#isIgnored(id)) this.#items.set(id, item);
    return item;
  }

  /** A lease that is never stored is granted to all who ask, and tells none of them about the others. */
  #isIgnored(id: string): boolean {
    return this.#without === 'lease' && id.startsWith(`${leaseKind}#`);
  }

  #meets(id: string, condition: Expression | undefined): boolean {
    if (!condition) return true;
    const [, field = '', value = ''] = parts(/^(\w+) = (:\w+)$/, condition.text);
    return this.#items.get(id)?.[field] === condition.values[value];
  }
}

function parts(form: RegExp, text: string): string[] {
  const found = form.exec(text);
  if (!found) throw new Error(`the simulation's table does not know the expression "${text}"; teach it`);
  return found;
}
