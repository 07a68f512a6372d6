import { RemovalPolicy } from 'aws-cdk-lib';
import { Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import {
  Architecture,
  type FunctionOptions,
  Function as LambdaFunction,
  Runtime,
} from 'aws-cdk-lib/aws-lambda';
import { LogGroup, RetentionDays } from 'aws-cdk-lib/aws-logs';
import type { Construct } from 'constructs';
import type { Config } from '../lib/config/config.ts';
import { acknowledge } from './acknowledge.ts';
import { functionCode } from './function-code.ts';

/** The Lambda function built from the file in functions/ that is named for `name`. Its role may only write its log. */
export function addFunction(
  scope: Construct,
  name: string,
  { config, ...options }: FunctionOptions & { readonly config?: Config },
): { lambda: LambdaFunction; role: Role; logGroup: LogGroup } {
  const logGroup = new LogGroup(scope, 'Logs', {
    retention: RetentionDays.ONE_MONTH,
    removalPolicy: RemovalPolicy.DESTROY,
  });
  // The default role could write to every log group in the account.
  const role = new Role(scope, 'Role', { assumedBy: new ServicePrincipal('lambda.amazonaws.com') });
  logGroup.grantWrite(role);
  const lambda = new LambdaFunction(scope, 'Function', {
    description: `Stepwell ${name}`,
    code: functionCode(name, config),
    handler: 'index.handler',
    runtime: Runtime.NODEJS_24_X,
    architecture: Architecture.ARM_64,
    role,
    logGroup,
    ...options,
  });
  acknowledge(lambda, 'L1', 'The bundles are built for Node 24 and tested on it.');
  return { lambda, role, logGroup };
}
