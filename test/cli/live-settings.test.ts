// Saving a project's setting changes the running worker's projects, and nothing else in the user's file.
import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { projectsOf, saveProjects } from "../../src/cli/projects.ts";
import { ServedProjects } from "../../src/cli/served-projects.ts";
import { saveServiceVariables, withServiceVariables } from "../../src/cli/service-variables.ts";
import { readSettings } from "../../src/cli/settings.ts";
import { createLog } from "../../src/host/log.ts";
import { DEFAULT_SANDBOX_HOSTS } from "../../src/host/project.ts";

const root = realpathSync(mkdtempSync(join(tmpdir(), "tiller-test-")));
after(() => rmSync(root, { recursive: true }));

/** Serves the home's folder `api`, as if the command line had named it. */
function serve(text) {
  const home = mkdtempSync(join(root, "home-"));
  const [file, folder] = [join(home, "settings.json"), join(home, "api")];
  for (const name of ["api", "web"]) mkdirSync(join(home, name));
  if (text !== undefined) writeFileSync(file, text);
  const settings = () => readSettings({ TILLER_HOME: home });
  const initial = projectsOf(settings(), [folder]);
  const served = new ServedProjects({ settings: settings(), initial, log: createLog("test", "silent") });
  return {
    served,
    file,
    folder,
    settings,
    text: () => readFileSync(file, "utf8").replaceAll(home, "HOME"),
    set: (key, typed) => served.apply({ kind: "set", folder, key, text: typed }),
    setEnv: (variables) => served.apply({ kind: "set-env", folder, variables }),
  };
}

const COMMENTED = `// Mine.
{
\t"projects": [
\t\t"web",   // the site
\t\t{
\t\t\t"path": "api", /* here */
\t\t\t"Spend_Cap": 5, // enough
\t\t\t"base":   "main" // not master
\t\t}
\t]
}`;

test("comments, indentation, line endings, the byte order mark and the spelling of keys survive", () => {
  for (const saved of [(text) => text, (text) => `\ufeff${text.replaceAll("\n", "\r\n")}\r\n`]) {
    const { set, setEnv, text } = serve(saved(COMMENTED));
    set("check", "npm test");
    set("spendCap", "$7.50");
    setEnv({ A: "1", B: 'two "words"' });
    const added =
      '"main", // not master\n\t\t\t"check": "npm test",\n\t\t\t"env": { "A": "1", "B": "two \\"words\\"" }';
    const expected = COMMENTED.replace("5,", "7.5,").replace('"main" // not master', added);
    assert.equal(text(), saved(expected));
    set("check", "");
    setEnv({ A: null });
    assert.equal(text(), saved(expected.replace(/\t+"check".*\n/, "").replace('"A": "1", ', "")));
  }
});

test("a key is added to, and removed from, each form that an entry can have", () => {
  const cases = [
    ['{ "projects": "api" }', '{ "projects": { "path": "api", "check": "x" } }', '{ "projects": { "path": "api" } }'],
    ['{"projects":["api",]}', '{"projects":[{ "path": "api", "check": "x" },]}', '{"projects":[{ "path": "api" },]}'],
    ['{"projects":[{\n "path": "api",\n}]}', '{"projects":[{\n "path": "api",\n "check": "x",\n}]}'],
    ['{"projects":[{\n "path": "api" // a\n}]}', '{"projects":[{\n "path": "api", // a\n "check": "x"\n}]}'],
    [
      '{"projects":[{\n "check": "y", // b\n "path": "api"\n}]}',
      '{"projects":[{\n "check": "x", // b\n "path": "api"\n}]}',
      '{"projects":[{\n  // b\n "path": "api"\n}]}',
    ],
  ];
  for (const [before, withKey, without = before] of cases) {
    const { set, text, served } = serve(before);
    set("check", "x");
    assert.deepEqual([text(), served.current[0].check], [withKey, "x"]);
    set("check", "");
    assert.deepEqual([text(), served.current[0].check], [without, undefined]);
  }
});

test("the settings of a folder that the file does not list apply at the next start, without listing it", () => {
  for (const before of [undefined, "", "// none yet", "{}", '{ "projects": null }', '{ "projects": "web" }']) {
    const { set, settings, folder, text } = serve(before);
    const listed = settings().projects;
    set("check", "make test");
    set("base", "dev");
    assert.match(text(), /\{ "path": "HOME\/api", "serve": false, "check": "make test", "base": "dev" \}/);
    assert.deepEqual(settings().projects, listed);
    assert.equal(projectsOf(settings(), [folder])[0].check, "make test");
    saveProjects(settings(), [folder]);
    assert.equal(projectsOf(settings(), []).at(-1).check, "make test");
  }
});

test("an edit by hand is kept and taken over, and a file that it has broken is left alone", () => {
  const { set, text, file, served } = serve('{ "projects": ["api"] }');
  writeFileSync(file, '{ "projects": ["web", { "path": "api", "setup": "make" }] }');
  set("check", "x");
  assert.equal(text(), '{ "projects": ["web", { "path": "api", "setup": "make", "check": "x" }] }');
  assert.equal(served.current[0].setup, "make");
  writeFileSync(file, '{ "projects": [');
  assert.throws(() => set("check", "y"), /line 1: this is not JSON/);
  assert.deepEqual([text(), served.current[0].check], ['{ "projects": [', "x"]);
});

test("a value is read as people type it, a bad one is refused, and a cleared one falls back to the machine's", () => {
  const { set, text, served } = serve('{ "TILLER_SPEND_CAP": 3, "projects": ["api"] }');
  const caps = ["5 dollars", "2.5$", "None", ""].map((typed) => (set("spendCap", typed), served.current[0].spendCap));
  assert.deepEqual(caps, [5, 2.5, 0, 3]);
  set("sandboxHosts", "Default, https://GitHub.com/x\nlocalhost:5432");
  assert.match(text(), /"sandboxHosts": \["default", "github.com", "localhost:5432"\]/);
  set("sandboxHosts", "none");
  assert.deepEqual(served.current[0].sandbox.hosts, []);
  set("sandboxHosts", "");
  assert.deepEqual(served.current[0].sandbox.hosts, DEFAULT_SANDBOX_HOSTS);
  const before = text();
  for (const typed of ["2,50", "-1", "$", "five", "0.0000001"])
    assert.throws(() => set("spendCap", typed), /such as 2\.50/, typed);
  assert.throws(() => set("base", "my branch"), /base must be the name of a branch/);
  assert.throws(() => set("sandboxHosts", "a.com/path"), /sandboxHosts takes host names/);
  assert.equal(text(), before);
});

test("env in the file keeps a number's digits, and a mistake in it gets its line", () => {
  const withEnv = (env) => serve(`{ "projects": [{ "path": "api",\n"env": ${env} }] }`).served.current[0].env;
  assert.deepEqual(withEnv('{ "V": 1.10, "CI": true, "OFF": null, "s": " a " }'), { V: "1.10", CI: "true", s: " a " });
  assert.throws(() => withEnv('["A=1"]'), /line 2: env must be an object/);
  assert.throws(() => withEnv('{ "A": ["1"] }'), /line 2: A takes text in quotes/);
  assert.throws(() => withEnv('{ "A": "1", "A": "2" }'), /A is there twice/);
  assert.throws(() => withEnv('{ "T": "$DISCORD_BOT_TOKEN" }'), /line 2: in env, DISCORD_BOT_TOKEN is tiller's own/);
});

test("a service gets the variables that projects pass on, and no other of the shell's", () => {
  const env = { A: "$NPM_TOKEN", B: "$HOME/bin:$PATH", C: "$ABSENT" };
  const settings = serve(JSON.stringify({ projects: [{ path: "api", env }] })).settings();
  const { notes } = saveServiceVariables(settings, { NPM_TOKEN: "t1", OTHER_KEY: "k", PATH: "/x" }, { PATH: "/bin" });
  assert.match(notes.join("\n"), /has NPM_TOKEN for the projects' env[^]*passes on ABSENT, which this shell does not/);
  saveServiceVariables(settings, {}, { PATH: "/bin" });
  assert.deepEqual(withServiceVariables(settings, { PATH: "/bin" }), { NPM_TOKEN: "t1", PATH: "/bin" });
  assert.equal(withServiceVariables(settings, { NPM_TOKEN: "t2" }).NPM_TOKEN, "t2");
});
