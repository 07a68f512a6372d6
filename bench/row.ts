import type { Contender } from './contenders/contender.ts';
import type { TimeLimit } from './time-limit.ts';

export const defaultMinutes = 30;

export interface Settings {
  readonly rows: readonly string[];
  readonly minutes: number;
  readonly runs: number;
  readonly releases: number;
  readonly idle: number;
  readonly peers: readonly Contender[];
}

/** One measurement of the benchmark. */
export interface Row {
  /** For `--rows`. */
  readonly name: string;
  readonly title: string;
  /** Its time limit in a run of `defaultMinutes`. */
  readonly seconds: number;
  /** Yields each line of Markdown as soon as it is known, so that a failure loses only what follows. */
  measure(settings: Settings, limit: TimeLimit): AsyncGenerator<string>;
}
