import { execFile } from 'node:child_process';
import { mkdtempDisposable, readdir, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { count, duration, tableHead, tableRow } from '../markdown.ts';
import { median } from '../percentile.ts';
import type { Row } from '../row.ts';
import { bundles, type StagedBundle, stageBundle } from '../stage-bundle.ts';

const mostRuns = 9;
const script = `
const start = performance.now();
for (const file of process.argv.slice(1)) {
  await import('./' + file);
  console.log(performance.now() - start);
}`;

export const bundleImport: Row = {
  name: 'import',
  title: 'Handler bundles',
  seconds: 60,
  async *measure(settings, { signal }) {
    const runs = Math.min(settings.runs, mostRuns);
    await using folder = await mkdtempDisposable(join(tmpdir(), 'stepwell-bench-'));
    yield tableHead('Function', 'Size', `Import, median of ${runs}`, 'With what its first call to EKS loads');
    for (const name of await readdir(bundles)) {
      const staged = await stageBundle(name, folder.path);
      const files = await readdir(join(bundles, name));
      const imported = ['index.mjs', ...files.filter((file) => file.startsWith('eks-endpoint-'))];
      const times: number[][] = [];
      while (times.length < runs) times.push(await timeImports(staged, imported, signal));
      const medians = imported.map((_, index) => median(times.flatMap((run) => run[index] ?? [])));
      const sizes = await Promise.all(files.map((file) => stat(join(bundles, name, file))));
      const bytes = sizes.reduce((sum, { size }) => sum + size, 0);
      yield tableRow(
        name,
        `${count(bytes / 1000)} kB`,
        ...[0, 1].map((at) => (medians[at] ? duration(medians[at]) : '')),
      );
    }
  },
};

/** The milliseconds until each file has been imported, in a new process. */
async function timeImports(staged: StagedBundle, files: string[], signal: AbortSignal): Promise<number[]> {
  const args = ['--input-type=module', '--eval', script, ...files];
  const { stdout } = await promisify(execFile)(process.execPath, args, { ...staged, signal });
  return stdout.trim().split('\n').map(Number);
}
