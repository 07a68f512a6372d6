import { type Linted, lintText } from '../lint/lint-text.ts';
import { printable, printableJson } from '../printable.ts';
import { readText } from '../read-text.ts';
import type { OutputFlags } from '../target.ts';

export async function lint(files: readonly string[], { output }: OutputFlags): Promise<void> {
  const results: (Linted & { file: string })[] = [];
  for (const file of files) results.push({ file, ...lintText(await readText(file)) });
  const findings = results.flatMap(({ file, findings }) => findings.map((finding) => ({ file, ...finding })));
  const checked = results.reduce((sum, result) => sum + result.checked, 0);
  if (findings.length > 0) process.exitCode = 1;
  if (output === 'json') return console.log(printableJson({ checked, findings }, 2));

  for (const { file, line, field, reason } of findings)
    console.log(printable([`${file}:${line}`, field, reason].filter(Boolean).join(': ')));
  if (findings.length > 0) return;
  const subject = checked === 1 ? '1 Rollout is' : `${checked} Rollouts are`;
  console.log(checked === 0 ? 'No Rollout found.' : `${subject} valid.`);
}
