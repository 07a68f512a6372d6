import { Arena } from '../arena.ts';
import { installStepwell } from '../contenders/stepwell.ts';
import { startMeteredHost } from '../host/start-metered-host.ts';
import { duration, tableHead, tableRow } from '../markdown.ts';
import { median, percentile } from '../percentile.ts';
import { approvals } from '../reaction/approvals.ts';
import { FailingProvider } from '../reaction/failing-provider.ts';
import { withdrawals } from '../reaction/withdrawals.ts';
import type { Row } from '../row.ts';
import type { TimeLimit } from '../time-limit.ts';

/** A 95th percentile needs more samples than a median. */
const samplesPerRun = 3;
const warmUps = 2;

export const reaction: Row = {
  name: 'reaction',
  title: 'Reaction',
  seconds: 360,
  async *measure({ runs }, limit) {
    await using arena = await Arena.open(limit.signal);
    await installStepwell(arena);
    const provider = new FailingProvider();
    await startMeteredHost(arena, { config: await provider.serve(arena) });
    const most = runs * samplesPerRun;
    yield tableHead('Stepwell, on emulators', 'Median', 'p95', 'Slowest', 'Samples');
    const sources = Object.entries({
      'Approval to first new pod': approvals(arena),
      'Failed check to traffic withdrawn, canary style': withdrawals(arena, provider, 'canary'),
      'The same in partition style, where two stable pods must start first': withdrawals(
        arena,
        provider,
        'partition',
      ),
    });
    for (const [index, [title, source]] of sources.entries())
      yield tableRow(title, ...(await summarize(source, most, limit.share(0.9 / (sources.length - index)))));
  },
};

async function summarize(
  source: AsyncIterable<number>,
  most: number,
  { signal }: TimeLimit,
): Promise<string[]> {
  const taken: number[] = [];
  for await (const ms of source) {
    taken.push(ms);
    if (taken.length >= warmUps + most || (signal.aborted && taken.length > warmUps)) break;
  }
  const samples = taken.slice(warmUps);
  return [
    ...[median(samples), percentile(samples, 95), Math.max(...samples)].map(duration),
    String(samples.length),
  ];
}
