// Works around a bug in npm 10. In a global install of a package that has "bundleDependencies" (see prepare.js), it
// installs the binaries of workerd and sharp for every platform, which is over 700 MB. This removes the unusable ones.
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const MODULES = fileURLToPath(new URL("../node_modules", import.meta.url));
const SCOPES = ["@cloudflare", "@img"];

if (process.env.npm_config_global === "true") {
  const { npm_config_os: platform = process.platform, npm_config_cpu: arch = process.arch } = process.env;
  const report = /** @type {{ header: { glibcVersionRuntime?: string } }} */ (process.report.getReport());
  const ownLibc = process.env.npm_config_libc ?? (report.header.glibcVersionRuntime ? "glibc" : "musl");
  for (const scope of SCOPES.map((name) => join(MODULES, name)).filter(existsSync)) {
    for (const folder of readdirSync(scope).map((name) => join(scope, name))) {
      const manifest = join(folder, "package.json");
      if (!existsSync(manifest)) continue;
      const { os = [platform], cpu = [arch], libc = [ownLibc] } = JSON.parse(readFileSync(manifest, "utf8"));
      if (!os.includes(platform) || !cpu.includes(arch) || !libc.includes(ownLibc)) rmSync(folder, { recursive: true });
    }
  }
}
