import { join } from 'node:path';
import { GetQueueUrlCommand, SQSClient } from '@aws-sdk/client-sqs';
import * as z from 'zod';
import { AnnotationQueue } from '../../lib/annotations/annotation-queue.ts';
import { messageOf } from '../../lib/message-of.ts';
import { readClaim } from '../host/claim-cluster.ts';
import { socketClientConfig } from '../host/socket-client-config.ts';
import { shortPathTo } from '../host/state-folder.ts';

/** A queue that takes annotation requests, and the cluster's name in them. */
export interface Destination extends AsyncDisposable {
  readonly queue: AnnotationQueue;
  readonly cluster: string;
}

const requestHandler = { connectionTimeout: 10_000, requestTimeout: 10_000, throwOnRequestTimeout: true };

/** The queue of the `stepwell run` that is using this folder. Given a server, it must be that one's. */
export async function localDestination(stateDir: string, server?: string): Promise<Destination> {
  const noHost = `no "stepwell run" is using the state folder ${stateDir}; start one, or pass its --state-dir, or --queue-url for a deployed Stepwell`;
  const claim = await readClaim(stateDir);
  if (!claim) throw new Error(noHost);
  if (server !== undefined && server !== claim.server) {
    throw new Error(
      `state folder ${stateDir} belongs to the cluster at ${claim.server}, not ${server}; pass another --state-dir or --context`,
    );
  }
  await using held = new AsyncDisposableStack();
  const socket = join(await shortPathTo(stateDir, held), 'sqs.sock');
  const sqs = held.adopt(new SQSClient(socketClientConfig(socket)), (client) => client.destroy());
  const { QueueUrl } = await sqs
    .send(new GetQueueUrlCommand({ QueueName: 'patchAnnotation' }), {
      abortSignal: AbortSignal.timeout(30_000),
    })
    .catch((error: NodeJS.ErrnoException) => {
      const isDown = error.code === 'ENOENT' || error.code === 'ECONNREFUSED';
      throw new Error(
        isDown ? noHost : `the host in ${stateDir} did not answer (${messageOf(error)}); restart it`,
      );
    });
  const kept = held.move();
  const queue = new AnnotationQueue(sqs, z.string().parse(QueueUrl));
  return { queue, cluster: claim.name, [Symbol.asyncDispose]: () => kept.disposeAsync() };
}

/** A deployed queue, reached with the user's AWS credentials. */
export function deployedDestination(queueUrl: string, cluster: string): Destination {
  const url = URL.parse(queueUrl);
  if (!url?.protocol.startsWith('http'))
    throw new Error(`--queue-url "${queueUrl}" is not a URL; pass the stack's AnnotationQueueUrl output`);
  // A request must be signed for the queue's region, whatever the user's default is.
  const region = /(?:^|\.)sqs(?:-fips)?\.([-a-z0-9]+)\./.exec(url.hostname)?.[1];
  const sqs = new SQSClient({ region, requestHandler });
  return {
    queue: new AnnotationQueue(sqs, queueUrl),
    cluster,
    [Symbol.asyncDispose]: async () => sqs.destroy(),
  };
}
