// A stand-in for the part of Cloudflare's API that wrangler deploys through. It runs each upload in workerd.
import { join } from "node:path";
import { Hono } from "hono";
import { convertV4MiniflareOptions, Miniflare, NoOpLog } from "miniflare";
import { listen } from "../../src/playground/loopback.ts";
import { freePort } from "./basics.ts";
import { writeFiles } from "./repo.ts";

/**
 * Returns an environment in which wrangler stays off the network. After an error, wrangler checks for an update
 * regardless of its settings, so this also writes a recent result of that check into `tmp`.
 */
export function offlineWrangler(tmp) {
  writeFiles(tmp, { "update-check/wrangler-latest.json": JSON.stringify({ latest: null, lastUpdate: Date.now() }) });
  return {
    TMPDIR: tmp,
    WRANGLER_SEND_METRICS: "false",
    WRANGLER_SEND_ERROR_REPORTS: "false",
    WRANGLER_HIDE_BANNER: "true",
    CLOUDFLARE_CF_FETCH_ENABLED: "false",
  };
}

const answer = (result) => Response.json({ success: true, errors: [], messages: [], result });
const refusal = (status, code, message) =>
  Response.json({ success: false, errors: [{ code, message }], messages: [], result: null }, { status });

async function readUpload({ req }) {
  const form = await req.formData();
  const metadata = JSON.parse(form.get("metadata"));
  return { name: req.param("name"), script: await form.get(metadata.main_module).text(), metadata };
}

export async function startCloudflare(scratch) {
  const port = await freePort();
  const cloud = {
    url: `http://127.0.0.1:${port}`,
    calls: [],
    /** A pattern. The stand-in refuses every call whose path matches it. */
    failing: null,
    /** While true, new secrets are stored, and take effect only at the next `run`. */
    delaysSecrets: false,
    worker: null,
    secrets: {},
    migrationTag: undefined,
  };
  let miniflare;
  let uploaded;

  async function run() {
    await miniflare?.dispose();
    const { name, script, metadata } = cloud.worker;
    const ofType = (type, value) =>
      Object.fromEntries(
        metadata.bindings.filter((each) => each.type === type).map((each) => [each.name, value(each)]),
      );
    miniflare = new Miniflare(
      convertV4MiniflareOptions({
        name,
        script,
        modules: true,
        compatibilityDate: metadata.compatibility_date,
        durableObjects: ofType("durable_object_namespace", (each) => ({ className: each.class_name, useSQLite: true })),
        bindings: { ...ofType("plain_text", ({ text }) => text), ...cloud.secrets },
        host: "127.0.0.1",
        port,
        cf: false,
        telemetry: { enabled: false },
        resourcePersistencePath: join(scratch, "cloud"),
        log: new NoOpLog(),
      }),
    );
    await miniflare.ready;
  }

  const ifDeployed = (result) => () =>
    cloud.worker ? answer(result()) : refusal(404, 10007, "This Worker does not exist on your account.");
  const script = () => ({
    id: cloud.worker.name,
    tag: "tag",
    migration_tag: cloud.migrationTag,
    last_deployed_from: "wrangler",
  });

  const app = new Hono()
    .use(async (c, next) => {
      cloud.calls.push(`${c.req.method} ${c.req.path}`);
      if (c.req.header("authorization") !== "Bearer stand-in") return refusal(400, 10000, "Authentication error");
      if (cloud.failing?.test(c.req.path)) return refusal(400, 10013, "The stand-in refuses this call.");
      await next();
    })
    .basePath("/accounts/:account/workers")
    .get("/subdomain", () => answer({ subdomain: "stand-in" }))
    .get("/scripts", () => answer(cloud.worker ? [script()] : []))
    .get(
      "/services/:name",
      ifDeployed(() => ({ default_environment: { environment: "production", script: script() } })),
    )
    .get(
      "/scripts/:name/secrets",
      ifDeployed(() => Object.keys(cloud.secrets).map((name) => ({ name, type: "secret_text" }))),
    )
    .get(
      "/scripts/:name/deployments",
      ifDeployed(() => ({ deployments: [] })),
    )
    .get(
      "/scripts/:name/settings",
      ifDeployed(() => ({ bindings: cloud.worker.metadata.bindings })),
    )
    .on(["GET", "POST"], "/scripts/:name/subdomain", () => answer({ enabled: true, previews_enabled: false }))
    .get("/workers/:name", (c) =>
      answer({
        subdomain: {
          enabled: true,
          previews_enabled: false,
          url: `https://${c.req.param("name")}.stand-in.workers.dev`,
        },
      }),
    )
    .patch("/scripts/:name/script-settings", () => answer({}))
    .post("/scripts/:name/versions", async (c) => {
      uploaded = await readUpload(c);
      return answer({ id: "0".repeat(32), resources: { script: { etag: "etag" } }, startup_time_ms: 1 });
    })
    .post("/scripts/:name/deployments", async () => {
      cloud.worker = uploaded;
      await run();
      return answer({ id: "0".repeat(32) });
    })
    .put("/scripts/:name", async (c) => {
      uploaded = await readUpload(c);
      const { migrations } = uploaded.metadata;
      if (migrations && migrations.old_tag !== cloud.migrationTag)
        return refusal(412, 10079, "Migration tag precondition failed.");
      cloud.migrationTag = migrations?.new_tag ?? cloud.migrationTag;
      if (!cloud.migrationTag) return refusal(400, 10061, "A class needs a migration.");
      cloud.worker = uploaded;
      await run();
      return answer({ ...script(), etag: "etag", deployment_id: "0".repeat(32), startup_time_ms: 1 });
    })
    .patch("/scripts/:name/secrets-bulk", async (c) => {
      for (const { name, text } of Object.values((await c.req.json()).secrets)) cloud.secrets[name] = text;
      if (!cloud.delaysSecrets) await run();
      return answer({});
    })
    .notFound(() => refusal(404, 7003, "The stand-in has no such route."));
  const server = await listen(app.fetch);

  return Object.assign(cloud, {
    env: {
      ...offlineWrangler(scratch),
      CLOUDFLARE_API_BASE_URL: server.url,
      CLOUDFLARE_API_TOKEN: "stand-in",
      CLOUDFLARE_ACCOUNT_ID: "0".repeat(32),
    },
    run,
    stop: () => Promise.all([server.stop(), miniflare?.dispose()]),
  });
}
