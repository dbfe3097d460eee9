// A package manager in the sandbox, with a registry on loopback.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { writeFiles } from "../../support/repo.ts";
import { NEEDS_SANDBOX } from "../../support/sandbox.ts";
import { listed, registry, run, system } from "../../support/systems/sandbox.ts";

const thread = system.newThread();

test("npm installs a package from the registry of the user's .npmrc", NEEDS_SANDBOX, async () => {
  const folder = join(system.root, "tarball");
  const manifest = { name: "tiny", version: "1.0.0" };
  writeFiles(folder, { "package/package.json": JSON.stringify(manifest), "package/index.js": "exports.n = 42" });
  const tarball = execFileSync("tar", ["cz", "package"], { cwd: folder });
  const versions = { "1.0.0": { ...manifest, dist: { tarball: `${listed.url}/tiny.tgz` } } };
  registry.respond = ({ url }) =>
    url.endsWith(".tgz")
      ? new Response(tarball)
      : Response.json({ name: "tiny", "dist-tags": { latest: "1.0.0" }, versions });
  const install = "npm install --silent --no-audit --no-fund --no-update-notifier tiny";
  assert.equal(await run(thread, `echo {} > package.json; ${install} && node -p 'require("tiny").n'`), "42\n");
  assert.match(readFileSync(join(system.folder, "package.json"), "utf8"), /"tiny"/);
});
