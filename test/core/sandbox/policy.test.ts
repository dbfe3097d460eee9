// The sandbox's decisions that need no kernel.
import assert from "node:assert/strict";
import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { projectsOf } from "../../../src/cli/projects.ts";
import { readSettings } from "../../../src/cli/settings.ts";
import { openHome } from "../../../src/host/home.ts";
import { DEFAULT_SANDBOX_HOSTS, matchesHost } from "../../../src/host/project.ts";
import { explainFailure } from "../../../src/worker/sandbox/bubblewrap.ts";
import { publicNpmSettings, withoutSecrets } from "../../../src/worker/sandbox/environment.ts";
import { Grants } from "../../../src/worker/sandbox/grants.ts";
import {
  isPrivateAddress,
  NetworkGate,
  toDestination,
  upstreamProxy,
} from "../../../src/worker/sandbox/network-gate.ts";
import { withCurrentSettings } from "../../../src/worker/workspace/workspace.ts";
import { makeScratch } from "../../support/basics.ts";
import { writeFiles } from "../../support/repo.ts";

const { root, folder, home } = makeScratch();
after(() => rmSync(root, { recursive: true }));

function sandboxOf(project, env = {}) {
  writeFiles(home, { "settings.json": JSON.stringify({ projects: [{ path: folder, ...project }] }) });
  return projectsOf(readSettings({ TILLER_HOME: home, ...env }), [])[0].sandbox;
}

test("the sandbox is on unless it is turned off, and a project's keys win", () => {
  assert.equal(sandboxOf({}).isDefault, true);
  assert.equal(sandboxOf({ sandbox: false }, { TILLER_SANDBOX: "on" }), undefined);
  const usual = { hosts: DEFAULT_SANDBOX_HOSTS, read: [], write: [] };
  assert.deepEqual(sandboxOf({}, { TILLER_SANDBOX: "ON" }), usual);
  const project = { sandbox: "yes", sandboxHosts: "none", sandboxWrite: ["../a, b", "/c"] };
  assert.deepEqual(sandboxOf(project, { TILLER_SANDBOX_HOSTS: "a.example" }), {
    ...usual,
    hosts: [],
    write: [join(root, "a, b"), "/c"],
  });
});

test("hosts are read as people paste them, and anything else is refused with examples", () => {
  const hostsOf = (text) => sandboxOf({ sandbox: true }, { TILLER_SANDBOX_HOSTS: text }).hosts;
  assert.deepEqual(hostsOf(`"A.example", https://b.example:8443/x *.c.example.`), [
    "a.example",
    "b.example:8443",
    "*.c.example",
  ]);
  assert.deepEqual(hostsOf("default;d.example"), [...DEFAULT_SANDBOX_HOSTS, "d.example"]);
  for (const text of ["a.example/path", "a.*.example", "a.example:70000"])
    assert.throws(() => hostsOf(text), /TILLER_SANDBOX_HOSTS takes host names, such as/);
});

test("a thread whose project is no longer served does not escape the sandbox", () => {
  const sandbox = { hosts: ["a.example"], write: ["/x"] };
  const record = { project: { folder: "/old" } };
  assert.deepEqual(withCurrentSettings(record, [{ folder: "/new", sandbox }]).project.sandbox, {
    ...sandbox,
    write: [],
  });
  assert.equal(
    withCurrentSettings({ project: { folder: "/old", sandbox } }, [{ folder: "/old" }]).project.sandbox,
    undefined,
  );
});

test("a pattern matches its own host on the web's ports, and a wildcard only subdomains", () => {
  const cases = [
    ["a.example", "a.example", 443, true],
    ["a.example", "a.example", 22, false],
    ["a.example", "xa.example", 443, false],
    ["a.example:22", "a.example", 22, true],
    ["*.a.example", "x.y.a.example", 80, true],
    ["*.a.example", "xa.example", 80, false],
  ];
  for (const [pattern, host, port, expected] of cases)
    assert.equal(matchesHost(pattern, { host, port }), expected, `${pattern} ${host}`);
});

test("every spelling of a private address is recognised", () => {
  assert.deepEqual(toDestination("0x7f.1", 80), { host: "127.0.0.1", port: 80 });
  for (const address of ["10.1.2.3", "::1", "::ffff:192.168.0.1", "fd00::1", "203.0.113.7"])
    assert.ok(isPrivateAddress(address, ["203.0.113.7"]), address);
  assert.ok(!isPrivateAddress("198.51.100.1", []));
});

test("the machine's own proxy is used, except for NO_PROXY", () => {
  const env = { HTTPS_PROXY: "proxy.example:3128", NO_PROXY: ".inner.example" };
  assert.equal(upstreamProxy(env, { host: "a.example", port: 443 }, false), "http://proxy.example:3128");
  assert.equal(upstreamProxy(env, { host: "x.inner.example", port: 443 }, false), null);
});

test("a grants file is read however an editor ends its lines", () => {
  const other = openHome(join(home, "grants-home"));
  const grants = new Grants(other, folder);
  grants.add("tool", "search");
  const file = join(other.grants, readdirSync(other.grants)[0]);
  for (const end of ["\r\n", "\r"]) {
    writeFileSync(file, `\ufeffhost a.example${end}host b.example${end}tool search`);
    grants.remove("host", (host) => host === "a.example");
    assert.deepEqual([grants.list("host"), grants.list("tool")], [["b.example"], ["search"]]);
  }
});

test("a wildcard does not open the machine itself, one question serves a host's connections, and few are open at once", async () => {
  const questions = [];
  const ask = (host) => new Promise((resolve) => questions.push({ host, resolve }));
  const grants = new Grants(openHome(home), folder);
  const local = new NetworkGate(
    () => ["*"],
    grants,
    async (host) => (questions.push({ host }), null),
  );
  assert.match((await local.route({ host: "127.0.0.1", port: 80 }, true)).reason, /nobody answered/);
  assert.equal(questions.splice(0).length, 1);

  const gate = new NetworkGate(() => [], grants, ask);
  const routes = ["a", "a", "b", "c", "d"].map((name) => gate.route({ host: `${name}.invalid`, port: 443 }, false));
  assert.match((await routes[4]).reason, /yet to answer about other hosts/);
  assert.deepEqual(
    questions.map(({ host }) => host),
    ["a.invalid", "b.invalid", "c.invalid"],
  );
  for (const { resolve } of questions) resolve({ button: "deny", text: "" });
  assert.match((await routes[1]).reason, /a\.invalid: the user denied it\.$/);
});

test("secrets are left out of the environment and of the copy of .npmrc", () => {
  const kept = {
    PATH: "/bin",
    PWD: "/x",
    GIT_AUTHOR_NAME: "a",
    KEYCLOAK_URL: "https://sso.example/auth",
    DB_URL: "postgres://app@h/d",
    AUTH_HOST: "h",
  };
  const dropped = {
    GH_TOKEN: "x",
    APIKEY: "x",
    KEYCLOAK_ADMIN_PASSWORD: "x",
    MYSQL_PWD: "x",
    SLACK_WEBHOOK_URL: "https://hooks.example/a",
    INDEX_URL: `https://${"a".repeat(32)}@h/simple`,
    JDBC_URL: "jdbc:postgresql://h/d?user=u&password=p",
    SSH_AUTH_SOCK: "/s",
    DATABASE_URL: "postgres://u:p@h/d",
    OTHER: `ghp_${"a".repeat(30)}`,
  };
  assert.deepEqual(withoutSecrets({ ...kept, ...dropped }), kept);
  const npmrc =
    "@a:registry=https://a.example/\r\n//a.example/:_authToken=x\r\n_auth=y\r\nregistry=https://u:p@b.example/";
  assert.equal(publicNpmSettings(npmrc), "@a:registry=https://a.example/\n");
});

test("a refusal by the kernel names the setting that causes it", () => {
  const output = "bwrap: setting up uid map: Permission denied";
  const setting = "kernel.apparmor_restrict_unprivileged_userns";
  assert.match(
    explainFailure(output, (name) => (name === setting ? "1" : null)),
    /apparmor_restrict.* is 1.*AppArmor profile/,
  );
  assert.match(explainFailure("bwrap: Unknown option --disable-userns"), /too old/);
});
