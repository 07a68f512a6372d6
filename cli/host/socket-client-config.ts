import { Agent, type AgentOptions } from 'node:http';
import type { DynamoDBClientConfig } from '@aws-sdk/client-dynamodb';
import type { SQSClientConfig } from '@aws-sdk/client-sqs';

const unsigned = {
  authorization: 'AWS4-HMAC-SHA256 Credential=local, SignedHeaders=host, Signature=none',
  'x-amz-date': '19700101T000000Z',
};

/**
 * Points an SDK client at a Unix socket. Each setting left out would be read from the user's AWS variables
 * and config files, where it could refuse this endpoint or ask the instance metadata service.
 */
export function socketClientConfig(socketPath: string): SQSClientConfig & DynamoDBClientConfig {
  const agentOptions: AgentOptions & { socketPath: string } = { keepAlive: true, socketPath };
  return {
    requestHandler: { httpAgent: new Agent(agentOptions) },
    endpoint: 'http://localhost',
    region: 'us-east-1',
    credentials: { accessKeyId: 'local', secretAccessKey: 'local' },
    // The emulators look only at a signature's form, and a real one costs a tenth of a call.
    signer: { sign: async (request) => ({ ...request, headers: { ...request.headers, ...unsigned } }) },
    authSchemePreference: ['sigv4'],
    defaultsMode: 'standard',
    retryMode: 'standard',
    maxAttempts: 3,
    useFipsEndpoint: false,
    useDualstackEndpoint: false,
    useQueueUrlAsEndpoint: false,
    accountIdEndpointMode: 'disabled',
    endpointDiscoveryEnabled: false,
    userAgentAppId: 'stepwell',
  };
}
