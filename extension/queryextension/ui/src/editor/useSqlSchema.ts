import { call } from '../api/client';
import { useLoad } from '../api/queries';

interface SqlTable {
  name: string;
  columns: { name: string; type: string }[];
}

async function loadSchema(signal: AbortSignal): Promise<SqlTable[]> {
  const rowsOf = async (sql: string) => (await call('post', '/api/v1/sql', { body: { sql }, signal })).rows ?? [];
  const names = (await rowsOf('SHOW TABLES')).map((row) => String(row?.[0]));
  const describe = async (name: string) => {
    const columns = (await rowsOf(`DESCRIBE ${name}`)).map((row) => ({
      name: String(row?.[0]),
      type: String(row?.[1]),
    }));
    return { name, columns };
  };
  return Promise.all(names.map(describe));
}

export function useSqlSchema() {
  return useLoad(['sql-schema'], loadSchema, { staleTime: Infinity });
}
