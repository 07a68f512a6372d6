import { cpSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { AssetHashType, DockerImage } from 'aws-cdk-lib';
import { Code } from 'aws-cdk-lib/aws-lambda';
import type { Config } from '../lib/config/config.ts';

// This file and dist/cdk.js are equally deep in the package.
const bundles = fileURLToPath(new URL('../dist/functions', import.meta.url));

/** A function's prebuilt bundle, with any configuration beside it: Lambda's variables hold only 4 KB. */
export function functionCode(name: string, config?: Config): Code {
  // The functions need neither of these, which may be unknown until deployment.
  const shipped = JSON.stringify({ ...config, vpc: undefined, alarms: undefined });
  const folder = join(
    bundles,
    name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`),
  );
  return Code.fromAsset(folder, {
    assetHashType: AssetHashType.OUTPUT,
    bundling: {
      // Never pulled, because the local step always succeeds.
      image: DockerImage.fromRegistry('scratch'),
      // The CDK caches an asset by these options, so they must change with the configuration.
      environment: { CONFIG: shipped },
      local: {
        tryBundle(output: string): boolean {
          cpSync(folder, output, { recursive: true });
          writeFileSync(join(output, 'stepwell.json'), shipped);
          return true;
        },
      },
    },
  });
}
