import { startHost } from '../../cli/host/start-host.ts';
import { loadTarget } from '../../cli/target.ts';

// `stepwell run` perhaps with frequent sweeps in place of the watcher. It runs until it is killed.

const [kubeconfig, stateDir = '', watcher] = process.argv.slice(2);
const { config } = loadTarget({ kubeconfig });
process.once('disconnect', () => process.exit());
await startHost({
  config,
  stateDir,
  ...(watcher === 'false' && { watcher: false, sweepSeconds: 3 }),
  logLevel: 'SILENT',
});
process.send?.('ready');
