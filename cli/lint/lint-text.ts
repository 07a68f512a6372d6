import {
  type Document,
  isAlias,
  isMap as isMapNode,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  parseAllDocuments,
} from 'yaml';
import { messageOf } from '../../lib/message-of.ts';
import { asKubectl } from '../as-kubectl.ts';
import { objectProblems } from './object-problems.ts';
import { isMap, type Path, type Problem, pathText } from './problem.ts';

export interface Finding {
  readonly line: number;
  /** Blank if the reason is about the whole document. */
  readonly field: string;
  readonly reason: string;
}

export interface Linted {
  /** How many objects were Stepwell's to check. */
  readonly checked: number;
  readonly findings: Finding[];
}

/** Checks each of Stepwell's objects in a YAML or JSON text. */
export function lintText(text: string): Linted {
  const lineCounter = new LineCounter();
  const lineAt = (offset: number): number => lineCounter.linePos(offset).line;
  const findings: Finding[] = [];
  let checked = 0;
  for (const document of parseAllDocuments(text, {
    ...asKubectl,
    prettyErrors: false,
    lineCounter,
  })) {
    // Later errors mostly follow from the first.
    const [mistake] = document.errors;
    if (mistake) {
      findings.push({ line: lineAt(mistake.pos[0]), field: '', reason: `invalid YAML: ${mistake.message}` });
      continue;
    }
    for (const { at, problems } of checkDocument(document)) {
      checked++;
      for (const { path, reason } of problems)
        findings.push({ line: lineAt(offsetOf(document, [...at, ...path])), field: pathText(path), reason });
    }
  }
  return { checked, findings: findings.sort((a, b) => a.line - b.line) };
}

function checkDocument(document: Document): { at: Path; problems: Problem[] }[] {
  let content: unknown;
  try {
    content = document.toJS();
  } catch (error) {
    return [{ at: [], problems: [{ path: [], reason: `invalid YAML: ${messageOf(error)}` }] }];
  }
  if (content === null) return [];
  const objects: [Path, unknown][] =
    isMap(content) && String(content.kind).endsWith('List') && Array.isArray(content.items)
      ? content.items.map((item, index) => [['items', index], item])
      : [[[], content]];
  return objects.flatMap(([at, object]) => {
    const problems = objectProblems(object);
    return problems ? { at, problems } : [];
  });
}

/** Where a field is written or, if it is not, the nearest one that encloses it. */
function offsetOf(document: Document, path: Path): number {
  let node: unknown = document.contents;
  let offset = document.contents?.range?.[0] ?? 0;
  for (const key of path) {
    const parent = isAlias(node) ? node.resolve(document) : node;
    const pair = isMapNode(parent)
      ? parent.items.find((item) => isScalar(item.key) && String(item.key.value) === String(key))
      : undefined;
    node = isSeq(parent) ? parent.items[Number(key)] : pair?.value;
    const written = pair?.key ?? node;
    if (!isNode(written)) break;
    offset = written.range?.[0] ?? offset;
  }
  return offset;
}
