// Reads and writes dashboards on the server.
import { useAccess } from '../api/access';
import { ApiError, call } from '../api/client';
import { queryClient, useApi } from '../api/queries';
import { saveFile } from '../lib/download';
import { toJson } from '../lib/json';
import { inReadingOrder } from './layout';
import { nameOf, type Dashboard, type Entry } from './model';

const list = '/api/v1/dashboards';
const one = '/api/v1/dashboards/{id}';
const versions = '/api/v1/dashboards/{id}/versions';

export const useDashboards = () => useApi(list, {});
export const useDashboard = (id: string) => useApi(one, { id });
export const useVersions = (id: string) => useApi(versions, { id });
export const readDashboard = (id: string) => call('get', one, { params: { id } });

export const isWritable = (entry: Entry) => entry.source === 'api';
export const useMayChange = (entry: Entry) => useAccess().may('edit') && isWritable(entry);

export const hasStatus = (error: unknown, status: number) => error instanceof ApiError && error.status === status;

export async function reloadDashboards() {
  await Promise.all([list, one, versions].map((route) => queryClient.invalidateQueries({ queryKey: [route] })));
}

/** The server counts panels where a person knows them by name. */
function withPanelNamed(error: unknown, spec: Dashboard) {
  if (!(error instanceof ApiError)) return error;
  const message = error.message.replace(/^panels\[(\d+)\]\.?/, (path, index: string) => {
    const panel = spec.panels?.[Number(index)];
    return panel ? `In the panel “${nameOf(panel)}”, ` : path;
  });
  return new ApiError(error.status, message, error.details);
}

/** Saves over a version, or with no version to replace, under a new id. */
export async function saveDashboard(draft: Dashboard, replaced?: Pick<Entry, 'id' | 'version'>): Promise<Entry> {
  const spec = { ...draft, panels: inReadingOrder(draft.panels ?? []) };
  try {
    const saved = await (replaced
      ? call('put', one, { params: { id: replaced.id }, body: { version: replaced.version, spec } })
      : call('post', list, { body: { spec } }));
    await reloadDashboards();
    return saved;
  } catch (error) {
    if (hasStatus(error, 409)) await reloadDashboards();
    throw withPanelNamed(error, spec);
  }
}

/** Its own page must be left before anything reloads, or that would ask for what is gone. */
export async function deleteDashboard({ id, version }: Entry, leave: () => void) {
  try {
    await call('delete', one, { params: { id, version } });
  } catch (error) {
    await reloadDashboards();
    throw error;
  }
  leave();
  for (const route of [one, versions]) queryClient.removeQueries({ queryKey: [route, { id }] });
  await queryClient.invalidateQueries({ queryKey: [list] });
}

export function exportDashboard({ kind, id, tenant, spec }: Entry) {
  saveFile(`${id}.json`, new Blob([`${toJson({ kind, id, tenant, spec }, 2)}\n`], { type: 'application/json' }));
}
