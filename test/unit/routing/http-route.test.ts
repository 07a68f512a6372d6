import * as fc from 'fast-check';
import { expect, it } from 'vitest';
import type { Route } from '../../../lib/routing/router.ts';
import { httpRouteOf } from '../../../lib/routing/routers/http-route/http-route-of.ts';
import { type HttpRule, httpRouteSchema } from '../../../lib/routing/routers/http-route/http-route-schema.ts';
import {
  after,
  header,
  matching,
  objectNamed,
  patched,
  prefix,
  seeded,
  splitsOf,
  weighted,
} from './stored.ts';

const routeFor =
  (stable: string) =>
  (object: object): Route =>
    httpRouteOf(httpRouteSchema.parse(object), { stable, canary: `${stable}-canary` });
const routeOf = routeFor('web');
const rulesOf = (object: object): HttpRule[] => httpRouteSchema.parse(object).spec.rules;
const to = (name: string, weight = 1): object => ({ group: '', kind: 'Service', name, port: 80, weight });
const rule = (path: string, ...backendRefs: object[]): object => ({ matches: [prefix(path)], backendRefs });
const route = (...rules: object[]): object => objectNamed('web', { rules });
const withRules = (object: object, ...rules: object[]): object => ({ ...object, spec: { rules } });

const backend = fc.tuple(fc.constantFrom('web', 'api'), fc.constantFrom(0, 1, 3, 70, 100, 20_000));
const routes = fc
  .array(fc.tuple(fc.constantFrom('/', '/a', '/a/b'), fc.array(backend, { maxLength: 3 })), { maxLength: 4 })
  .map((rules) =>
    route(
      ...rules.map(([path, refs]) => rule(path, ...refs.map((ref) => to(...ref)))),
      rule('/z', to('web')),
    ),
  );

it('any splits settle, and restoring gives back what the user wrote', async () => {
  const matches = [header('x'), prefix('/a'), { ...prefix('/c'), ...header('y') }];
  await fc.assert(
    fc.property(routes, splitsOf(matches), (own, splits) => {
      const split = after(own, routeOf, ...splits);
      expect(routeOf(split).writes(splits.at(-1))).toEqual([]);
      expect(split).toEqual(after(own, routeOf, splits.at(-1)));
      expect(routeOf(split).weight).toBeDefined();
      expect(after(split, routeOf, undefined)).toEqual(own);
    }),
    seeded,
  );
});

it('is marked before it is split, so that restoring it outdates a split that is on its way', () => {
  const own = route(rule('/', to('web', 3)));
  const marked = patched(own, routeOf(own).writes(weighted(10)));
  expect(rulesOf(marked)).toEqual(rulesOf(own));
  expect(routeOf(marked).weight).toBeUndefined();
  expect(marked).not.toEqual(own);
  expect(after(marked, routeOf, undefined)).toEqual(own);
});

it("takes the canary's share from the stable Service alone", () => {
  const split = after(route(rule('/', to('web', 3), to('api'))), routeOf, weighted(10));
  expect(rulesOf(split)).toEqual([rule('/', to('web', 270), to('web-canary', 30), to('api', 100))]);
  expect(routeOf(split).weight).toBe(10);
});

it('keeps the proportions of a backend added mid-release, and the numbers of a new rule', () => {
  const split = after(route(rule('/', to('web'))), routeOf, weighted(20));
  const edited = withRules(
    split,
    rule('/new', to('web', 7)),
    rule('/', to('web', 80), to('web-canary', 20), to('api', 5)),
  );
  expect(after(edited, routeOf, weighted(50), undefined)).toEqual(
    route(rule('/new', to('web', 7)), rule('/', to('web', 100), to('api', 5))),
  );
});

it('does not take a spec that was reset under its mark for its own work', () => {
  const shared = rule('/', to('web', 100), to('api', 300));
  const reset = withRules(after(route(rule('/', to('web'), to('api'))), routeOf, weighted(15)), shared);
  expect(routeOf(reset).weight).toBeUndefined();
  expect(after(reset, routeOf, undefined)).toEqual(route(shared));
});

it('lets two Rollouts share a route without undoing each other', () => {
  const own = route(rule('/', to('web')), rule('/api', to('api')));
  const split = { ...matching(header('x')), weight: 20 };
  const both = after(after(own, routeOf, split), routeFor('api'), split);
  expect([...routeOf(both).writes(split), ...routeFor('api')(both).writes(split)]).toEqual([]);
  expect(after(after(both, routeOf, undefined), routeFor('api'), undefined)).toEqual(own);
});

it('puts a rule that ties with its source in front of it', () => {
  const split = after(route(rule('/a', to('web'))), routeOf, matching(prefix('/a')));
  expect(rulesOf(split)).toEqual([rule('/a', to('web-canary')), rule('/a', to('web'))]);
});

it('gives a path match the filters of the rule that serves that path', () => {
  const filters = [{ type: 'ExtensionRef', extensionRef: { name: 'login' } }];
  const own = route(rule('/', to('web')), { ...rule('/admin', to('web')), filters });
  expect(rulesOf(after(own, routeOf, matching(prefix('/admin/x')))).slice(2)).toEqual([
    { ...rule('/admin/x', to('web-canary')), filters },
  ]);
});

it("leaves alone a canary backend that is the user's", () => {
  const own = routeOf(route(rule('/', to('web'), to('web-canary', 0))));
  expect(own.problem(undefined)).toContain('already routes to Service "web-canary"');
  expect([...own.writes(undefined), ...own.writes(weighted(5))]).toEqual([]);
});

const rewrite = { type: 'URLRewrite', urlRewrite: { path: { type: 'ReplacePrefixMatch' } } };

it.each([
  ['sends no requests to Service "web"', [rule('/', to('api'), to('web', 0))], header('x')],
  ['would need 18 rules', Array.from({ length: 9 }, (_, at) => rule(`/${at}`, to('web'))), header('x')],
  ['for another value', [{ matches: [header('X', '2')], backendRefs: [to('web')] }], header('x')],
  ['rewrites the matched prefix', [{ ...rule('/a', to('web')), filters: [rewrite] }], prefix('/a/b')],
])('says that a route %s, and writes nothing', (cause, rules, match) => {
  const own = routeOf(route(...rules));
  expect(own.problem(matching(match))).toContain(cause);
  expect(own.writes(matching(match))).toEqual([]);
});
