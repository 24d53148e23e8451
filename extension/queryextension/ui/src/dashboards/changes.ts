import { nameOf, omitEmpty, type Dashboard, type Panel } from './model';

/** JSON in which the order of fields, and those that are empty, make no difference. */
function canonical(value: unknown): string {
  return JSON.stringify(value, (_, part: unknown) =>
    part && typeof part === 'object' && !Array.isArray(part)
      ? Object.fromEntries(Object.entries(omitEmpty(part)).sort(([a], [b]) => a.localeCompare(b)))
      : part,
  );
}

export const isSame = (a: unknown, b: unknown) => canonical(a) === canonical(b);

const contentOf = (panel: Panel) => ({ ...panel, grid: undefined });

/** Says in a few words each how one version differs from another. */
export function changesBetween(before: Dashboard, after: Dashboard): string[] {
  const changes: string[] = [];
  if (before.title !== after.title) changes.push(`Renamed to “${after.title}”`);
  if ((before.description ?? '') !== (after.description ?? '')) changes.push('Changed the description');
  if (!isSame(before.variables ?? [], after.variables ?? [])) changes.push('Changed the variables');

  // Panels have no ids, so they are paired by the best likeness that is left.
  const [gone, come] = [new Set(before.panels), new Set(after.panels)];
  function pair(likeness: (panel: Panel) => unknown): Panel[] {
    const candidates = [...gone].map((panel) => ({ panel, key: canonical(likeness(panel)) }));
    return [...come].filter((panel) => {
      const key = canonical(likeness(panel));
      const match = candidates.find((old) => old.key === key && gone.has(old.panel));
      return match !== undefined && gone.delete(match.panel) && come.delete(panel);
    });
  }
  pair((panel) => panel);
  const rearranged = pair(contentOf);
  const changed = [...pair(nameOf), ...pair((panel) => ({ ...contentOf(panel), title: undefined }))];
  const listed = (verb: string, panels: Iterable<Panel>) => [...panels].map((panel) => `${verb} “${nameOf(panel)}”`);
  changes.push(...listed('Added', come), ...listed('Changed', changed), ...listed('Removed', gone));
  if (rearranged.length > 0) changes.push('Moved or resized panels');
  return changes;
}
