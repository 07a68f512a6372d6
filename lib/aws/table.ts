import { ConditionalCheckFailedException } from '@aws-sdk/client-dynamodb';
import {
  DeleteCommand,
  type DynamoDBDocumentClient,
  GetCommand,
  PutCommand,
  UpdateCommand,
} from '@aws-sdk/lib-dynamodb';

export const tableLayout = { partitionKey: 'id', timeToLive: 'expires' } as const;

export type Item = Record<string, unknown>;

export interface Expression {
  readonly text: string;
  readonly values: Item;
}

export interface SetOptions {
  readonly condition?: Expression | undefined;
  /** Fields to remove in the same write. */
  readonly remove?: readonly string[];
}

const retentionSeconds = 24 * 60 * 60;

/** The key of an item. Kubernetes names hold no `#`, so a cluster's name may hold anything. */
export function itemId(kind: string, cluster: string, ...names: string[]): string {
  return [kind, cluster, ...names].join('#');
}

/** Single-item access to the one table. An item expires a day after its last write. */
export class Table {
  readonly #client: DynamoDBDocumentClient;
  readonly #name: string;
  readonly #options: { abortSignal?: AbortSignal };

  constructor(client: DynamoDBDocumentClient, name: string, signal?: AbortSignal) {
    this.#client = client;
    this.#name = name;
    this.#options = { abortSignal: signal };
  }

  withSignal(signal: AbortSignal): Table {
    return new Table(this.#client, this.#name, signal);
  }

  async get(id: string): Promise<Item | undefined> {
    const command = new GetCommand({ TableName: this.#name, Key: { id }, ConsistentRead: true });
    return (await this.#client.send(command, this.#options)).Item;
  }

  /** False if the condition did not hold. */
  async put(id: string, fields: Item, condition?: Expression): Promise<boolean> {
    const command = new PutCommand({
      TableName: this.#name,
      Item: { ...fields, id, expires: expiry() },
      ConditionExpression: condition?.text,
      ExpressionAttributeValues: condition?.values,
    });
    return (await this.#client.send(command, this.#options).catch(unlessUnmet)) !== undefined;
  }

  /** Applies the assignments of a SET clause, creating the item if need be. Returns it, unless the condition failed. */
  async set(
    id: string,
    assignments: Expression,
    { condition, remove }: SetOptions = {},
  ): Promise<Item | undefined> {
    const command = new UpdateCommand({
      TableName: this.#name,
      Key: { id },
      UpdateExpression: `SET ${assignments.text}, expires = :expires${remove ? ` REMOVE ${remove.join(', ')}` : ''}`,
      ConditionExpression: condition?.text,
      ExpressionAttributeValues: { ...assignments.values, ...condition?.values, ':expires': expiry() },
      ReturnValues: 'ALL_NEW',
    });
    return (await this.#client.send(command, this.#options).catch(unlessUnmet))?.Attributes;
  }

  /** Does nothing if the condition does not hold. */
  async delete(id: string, condition?: Expression): Promise<void> {
    const command = new DeleteCommand({
      TableName: this.#name,
      Key: { id },
      ConditionExpression: condition?.text,
      ExpressionAttributeValues: condition?.values,
    });
    await this.#client.send(command, this.#options).catch(unlessUnmet);
  }
}

function expiry(): number {
  return Math.floor(Date.now() / 1000) + retentionSeconds;
}

function unlessUnmet(error: unknown): undefined {
  if (error instanceof ConditionalCheckFailedException) return undefined;
  throw error;
}
