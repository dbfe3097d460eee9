// An edge whose Hub runs made-up migrations on its real storage, and can crash before any one of its writes.
import { DurableObject } from "cloudflare:workers";
import { migrate, SqliteStore } from "../../src/edge/runtime/storage.ts";

export { Gateway, Thread } from "../../src/edge/index.ts";

const appending = (suffix) => (rows) =>
  [...rows].filter(({ table }) => table === "notes").map((row) => ({ ...row, value: row.value + suffix }));
const MIGRATIONS = [appending(" 2"), appending(" 3")];

export class Hub extends DurableObject {
  /** Opens the storage as a release whose current format is `format` would. */
  open({ format, notes = {}, crashAtWrite }) {
    const { storage } = this.ctx;
    let writes = 0;
    const exec = (query, ...values) => {
      if (query.startsWith("INSERT") && ++writes === crashAtWrite) this.ctx.abort("crashed");
      return storage.sql.exec(query, ...values);
    };
    const store = new SqliteStore({ sql: { exec }, transactionSync: (work) => storage.transactionSync(work) });
    migrate(store, MIGRATIONS.slice(0, format - 1));
    store.commit(Object.entries(notes).map(([key, value]) => ({ table: "notes", key, value })));
    return this.read();
  }

  read() {
    const store = new SqliteStore(this.ctx.storage);
    return { format: store.read("cells", "format"), notes: Object.fromEntries(store.readAll("notes")) };
  }
}

export default {
  async fetch(request, env) {
    const { name, method, options } = await request.json();
    const result = env.HUB.getByName(name)[method](options);
    return Response.json(await result.catch(({ message }) => ({ error: message })));
  },
};
