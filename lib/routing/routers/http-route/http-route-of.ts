import { digest } from '../../../digest.ts';
import type { Route, Split } from '../../router.ts';
import { splitInPlace } from '../edit-in-place.ts';
import { alreadyRouted, contradicted, unrouted } from '../missing-route.ts';
import { type SplitMark, splitMarkOf } from '../split-mark.ts';
import { Weighing } from '../weighing.ts';
import { type BackendRef, type HttpRoute, type HttpRule, httpRoutes } from './http-route-schema.ts';
import { matchesOf, narrowMatches } from './narrow-matches.ts';
import { withModifier } from './with-modifier.ts';

interface Services {
  readonly stable: string;
  readonly canary: string;
}

type RuleWeighing = Weighing<HttpRule, BackendRef>;

export function httpRouteOf({ metadata, spec }: HttpRoute, { stable, canary }: Services): Route {
  const title = `HTTPRoute "${metadata.name}"`;
  const names = (service: string) => (ref: BackendRef) =>
    ref.name === service &&
    !ref.group &&
    (ref.kind ?? 'Service') === 'Service' &&
    (ref.namespace ?? metadata.namespace) === metadata.namespace;
  const weighing: RuleWeighing = new Weighing({
    maxWeight: 1_000_000,
    defaultWeight: 1,
    backendsOf: (rule) => rule.backendRefs ?? [],
    withBackends: (rule, backendRefs) => ({ ...rule, backendRefs }),
    isStable: names(stable),
    isCanary: names(canary),
  });
  const mark = splitMarkOf(metadata, stable);
  const own = weighing.join(spec.rules, mark);
  const sources = own.filter((rule) => weighing.stableOf(rule).length > 0);

  const problem = (split: Split | undefined): string | undefined => {
    if (own.some((rule) => weighing.namesCanary(rule))) return alreadyRouted(title, `Service "${canary}"`);
    if (sources.length === 0) return unrouted(title, stable);
    const cause = split && (misfit(sources, split) ?? excess(splitRules(own, split, weighing, canary).rules));
    return cause && `${title} ${cause}`;
  };
  return {
    title,
    problem,
    weight: mark && weighing.shareOf(spec.rules),
    writes(split) {
      if (split && problem(split)) return [];
      const next = split ? splitRules(own, split, weighing, canary) : { rules: own, mark: undefined };
      const change = weighing.alike(spec.rules, next.rules) ? undefined : { rules: next.rules };
      return splitInPlace(httpRoutes, metadata, { service: stable, mark: next.mark, spec: change });
    },
  };
}

function splitRules(
  own: HttpRule[],
  { weight, matches, requestHeaderModifier }: Split,
  weighing: RuleWeighing,
  name: string,
): { rules: HttpRule[]; mark: SplitMark } {
  const { rules, mark } = weighing.split(own, weight, (ref) =>
    withModifier({ ...ref, name }, requestHeaderModifier),
  );
  const sources = own.filter((rule) => weighing.stableOf(rule).length > 0);
  const narrowed = matches.map((match) => narrowMatches(sources, match));
  const added = sources.flatMap((source, index) => {
    const all = narrowed.flatMap((lists) => lists[index] ?? []);
    const backendRefs = weighing.stableOf(source).map((ref) => ({ ...ref, name }));
    // A prefix rewrite is allowed only in a rule with exactly one match.
    const groups = rewritesPrefix(source) ? all.map((it) => [it]) : [all];
    return groups
      .filter((group) => group.length > 0)
      .map((group) =>
        withModifier({ ...source, name: undefined, matches: group, backendRefs }, requestHeaderModifier),
      );
  });
  // Between equal matches the earlier rule wins. Every other added rule is narrower, and wins from the end.
  const taken = new Set(sources.flatMap(matchesOf).map(digest));
  const ties = added.filter((rule) => rule.matches.some((match) => taken.has(digest(match))));
  const first = own.findIndex((rule) => sources.includes(rule));
  return {
    rules: [...rules.toSpliced(first, 0, ...ties), ...added.filter((it) => !ties.includes(it))],
    mark,
  };
}

function rewritesPrefix({ filters = [], backendRefs = [] }: HttpRule): boolean {
  return [...filters, ...backendRefs.flatMap((ref) => ref.filters ?? [])].some(
    (filter) => filter.urlRewrite?.path?.type === 'ReplacePrefixMatch',
  );
}

function misfit(sources: HttpRule[], { matches }: Split): string | undefined {
  for (const [index, match] of matches.entries()) {
    const narrowed = narrowMatches(sources, match);
    if (narrowed.flat().length === 0) return contradicted(index);
    const moves = (rule: HttpRule, at: number): boolean =>
      narrowed[at]?.some(({ path }) => digest([path]) !== digest([matchesOf(rule)[0]?.path])) ?? false;
    if (sources.some((rule, at) => rewritesPrefix(rule) && moves(rule, at))) {
      return `rewrites the matched prefix, which the path of the step's matches[${index}] would change; match on a header or query parameter`;
    }
  }
  return undefined;
}

function excess(rules: HttpRule[]): string | undefined {
  const matches = rules.flatMap(matchesOf);
  const most = (lists: (unknown[] | undefined)[]): number => Math.max(...lists.map((it) => it?.length ?? 0));
  const limits = [
    { what: 'rules', count: rules.length, limit: 16 },
    { what: 'matches', count: matches.length, limit: 128 },
    { what: 'matches in one rule', count: most(rules.map(matchesOf)), limit: 64 },
    { what: 'backends in one rule', count: most(rules.map((it) => it.backendRefs)), limit: 16 },
    { what: 'headers in one match', count: most(matches.map((it) => it.headers)), limit: 16 },
    { what: 'query parameters in one match', count: most(matches.map((it) => it.queryParams)), limit: 16 },
  ];
  const over = limits.find(({ count, limit }) => count > limit);
  return (
    over &&
    `would need ${over.count} ${over.what} for this step, and the Gateway API allows ${over.limit}; move some rules to another HTTPRoute or use fewer matches`
  );
}
