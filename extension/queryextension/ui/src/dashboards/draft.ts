// Edits that are not saved yet. The tab keeps them, so they outlive a reload, a look at another page and a login that ends.
import { useEffect, useEffectEvent, useState } from 'react';
import { useAccess } from '../api/access';
import { isSame } from './changes';
import { inReadingOrder } from './layout';
import type { Dashboard, Entry } from './model';

export interface Draft {
  /** The version that the edits started from. */
  base: Entry;
  spec: Dashboard;
}

export function draftOf(base: Entry): Draft {
  return { base, spec: { ...base.spec, panels: inReadingOrder(base.spec.panels ?? []) } };
}

export const isEdited = (draft?: Draft) => draft !== undefined && !isSame(draft.spec, draftOf(draft.base).spec);

/** The drafts of this user in this tenant, by dashboard. */
export function useDrafts() {
  const { me, tenant } = useAccess();
  const keyOf = (id: string) => JSON.stringify(['dashboard', me.name, tenant, id]);
  return {
    get: (id: string) => (JSON.parse(sessionStorage.getItem(keyOf(id)) ?? 'null') as Draft | null) ?? undefined,
    set: (id: string, draft?: Draft) => {
      if (draft) sessionStorage.setItem(keyOf(id), JSON.stringify(draft));
      else sessionStorage.removeItem(keyOf(id));
    },
  };
}

export function useEditing(id: string) {
  const drafts = useDrafts();
  const [steps, setSteps] = useState(() => [drafts.get(id)].filter((kept) => kept !== undefined));
  const draft = steps.at(-1);
  const hasEdits = isEdited(draft);
  // Without edits there is nothing to keep, and the newest version is the better start for next time.
  const keep = useEffectEvent(drafts.set);
  useEffect(() => keep(id, hasEdits ? draft : undefined), [id, hasEdits, draft]);
  useEffect(() => {
    if (!hasEdits) return;
    const ask = (event: Event) => event.preventDefault();
    addEventListener('beforeunload', ask);
    return () => removeEventListener('beforeunload', ask);
  }, [hasEdits]);

  return {
    draft,
    hasEdits,
    begin: (base: Entry) => setSteps([draftOf(base)]),
    end: () => {
      // The page may be left before it renders again.
      drafts.set(id);
      setSteps([]);
    },
    undo: steps.length > 1 ? () => setSteps(steps.slice(0, -1)) : undefined,
    change: (fields: Partial<Dashboard>) => {
      const next = draft && { ...draft, spec: { ...draft.spec, ...fields } };
      if (next && !isSame(next.spec, draft.spec)) setSteps([...steps, next]);
    },
  };
}

export type Editing = ReturnType<typeof useEditing>;
