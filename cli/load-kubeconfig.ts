import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node';
import { parse } from 'yaml';
import { messageOf } from '../lib/message-of.ts';

/**
 * Finds and merges kubeconfig files as kubectl does. The client library's own search lets the last file win,
 * fails on a repeated name, and ends at localhost:8080.
 */
export function loadKubeconfig(explicitFile?: string): KubeConfig {
  const candidates = explicitFile ? [explicitFile] : defaultFiles();
  const configs = candidates.filter((file) => existsSync(file)).map(readKubeconfig);
  if (configs.length === 0) {
    throw new Error(`no kubeconfig at ${candidates.join(' or ')}; point --kubeconfig or KUBECONFIG at one`);
  }
  const merged = new KubeConfig();
  merged.loadFromOptions({
    clusters: firstOfEachName(configs.flatMap((config) => config.clusters)),
    users: firstOfEachName(configs.flatMap((config) => config.users)),
    contexts: firstOfEachName(configs.flatMap((config) => config.contexts)),
    currentContext: configs.find((config) => config.currentContext)?.currentContext ?? '',
  });
  return merged;
}

function defaultFiles(): string[] {
  const listed = (process.env.KUBECONFIG ?? '').split(delimiter).filter(Boolean);
  return listed.length > 0 ? listed : [join(homedir(), '.kube', 'config')];
}

function readKubeconfig(file: string): KubeConfig {
  const config = new KubeConfig();
  try {
    // kubectl accepts an empty file, which the client library does not.
    const document: unknown = parse(readFileSync(file, 'utf8'), { merge: true, logLevel: 'error' }) ?? {};
    if (typeof document !== 'object') throw new Error('it is not a YAML mapping in UTF-8');
    config.loadFromString(JSON.stringify(document));
  } catch (error) {
    // After its first line, a YAML error quotes the file, which holds credentials.
    const cause = messageOf(error).replace(/:?\n.*/s, '');
    throw new Error(`kubeconfig ${file} cannot be read: ${cause}; fix it or pass another --kubeconfig`);
  }
  config.makePathsAbsolute(dirname(resolve(file)));
  return config;
}

function firstOfEachName<T extends { name: string }>(entries: T[]): T[] {
  return entries.filter((entry, index) => entries.findIndex(({ name }) => name === entry.name) === index);
}
