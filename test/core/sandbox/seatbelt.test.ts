// The profile for macOS. It is generated on any system, and a small interpreter here applies its rules for files.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { isWithin } from "../../../src/host/paths.ts";
import { sortRules } from "../../../src/worker/sandbox/policy.ts";
import { launchInSeatbelt } from "../../../src/worker/sandbox/seatbelt.ts";
import { makeScratch } from "../../support/basics.ts";

const { root } = makeScratch();
after(() => rmSync(root, { recursive: true }));

const HOME = "/Users/o'neil";
const THREAD = `${HOME}/.tiller/worktrees/1`;
const PLACES = {
  temporary: `${HOME}/.tiller/tmp/1`,
  privateHome: `${HOME}/.tiller/homes/1`,
  gitSocketFolder: `${HOME}/.tiller/git/1`,
};
const USUAL = {
  "/private/tmp": "shared",
  "/private/var/run": "shared",
  [HOME]: "shared",
  [`${HOME}/.cargo`]: "readable",
  [`${HOME}/.cargo/credentials.toml`]: "secret",
  [`${HOME}/.tiller`]: "secret",
  [THREAD]: "writable",
  [PLACES.temporary]: "writable",
  [PLACES.privateHome]: "writable",
  [PLACES.gitSocketFolder]: "readable",
};

function launchWith(accesses, command = ["true"]) {
  const rules = sortRules(Object.entries(accesses).map(([path, access]) => ({ path, access })));
  return launchInSeatbelt({ rules, ...PLACES }, command);
}

/** The words of the launch's command line, as the shell splits them. */
function wordsOf({ args }) {
  const print = args[1].replace(/^exec/, String.raw`printf '%s\0'`);
  return execFileSync("/bin/sh", ["-c", print], { encoding: "utf8" }).split("\0").slice(0, -1);
}

function profileOf(accesses) {
  const words = wordsOf(launchWith(accesses));
  return words[words.indexOf("-p") + 1];
}

/** Parses a profile into nested arrays. */
function parse(profile) {
  const open = [[]];
  for (const [token] of profile.matchAll(/;.*|#?"(?:\\.|[^"\\])*"|[()]|[^\s()]+/g)) {
    if (token === "(") open.push([]);
    else if (token === ")") open.at(-2).push(open.pop());
    else if (token.startsWith('#"')) open.at(-1).push(token.slice(2, -1));
    else if (!token.startsWith(";")) open.at(-1).push(token.startsWith('"') ? JSON.parse(token) : token);
  }
  assert.equal(open.length, 1);
  return open[0];
}

function matches([kind, ...args], file) {
  const filters = {
    subpath: () => isWithin(file.path, args[0]),
    literal: () => file.path === args[0],
    regex: () => new RegExp(args[0]).test(file.path),
    "vnode-type": () => args[0] === file.type,
    "require-all": () => args.every((filter) => matches(filter, file)),
    "require-not": () => !matches(args[0], file),
  };
  return filters[kind]();
}

/** The last rule that matches decides, and a rule that names the operation comes before one with a wildcard. */
function allows(profile, operation, path, type = "REGULAR-FILE") {
  const lastFor = (name) =>
    parse(profile).findLast((rule) => {
      const filters = rule.filter((part) => Array.isArray(part) && part[0] !== "with");
      return rule.includes(name) && (filters.length === 0 || filters.some((each) => matches(each, { path, type })));
    });
  return (lastFor(operation) ?? lastFor(operation.replace(/-\w+$/, "*")) ?? lastFor("default"))[0] === "allow";
}

/** `expected` has, for each file, whether it can be read (r), written (w), created (c) and deleted (d). */
function assertAccess(accesses, expected) {
  const profile = profileOf(accesses);
  const operations = { r: "file-read-data", w: "file-write-data", c: "file-write-create", d: "file-write-unlink" };
  const lettersFor = (path) => Object.keys(operations).filter((letter) => allows(profile, operations[letter], path));
  assert.deepEqual(
    Object.fromEntries(Object.keys(expected).map((path) => [path, lettersFor(path).join("")])),
    expected,
  );
}

test("the home is hidden, apart from toolchains and the thread's own folders", () => {
  assertAccess(USUAL, {
    "/usr/bin/git": "r",
    "/private/var/run/resolv.conf": "r",
    "/private/tmp/other": "",
    [`${HOME}/.zshrc`]: "",
    [`${HOME}/.cargo/bin/cargo`]: "r",
    [`${HOME}/.cargo/credentials.toml`]: "",
    [`${HOME}/.tiller/settings.json`]: "",
    [`${HOME}/.tiller/worktrees/12/a.txt`]: "",
    [`${THREAD}/a.txt`]: "rwcd",
    [`${PLACES.privateHome}/.cache/a`]: "rwcd",
    [`${PLACES.gitSocketFolder}/socket`]: "r",
  });
});

test("the library's own denials do not apply in the thread's folder, which is the working directory", () => {
  const names = [
    ".git/config",
    ".git/hooks/pre-commit",
    ".gitmodules",
    ".mcp.json",
    "node_modules/a/.vscode/b",
    ".idea/c",
  ];
  const expected = Object.fromEntries(names.map((name) => [join(process.cwd(), name), "rwcd"]));
  assertAccess({ [process.cwd()]: "writable" }, { ...expected, "/opt/other": "r" });
});

test("in a writable folder, protected paths are read-only, hidden ones are closed, and neither can be moved", () => {
  const app = `${HOME}/code/[app]`;
  const inner = { [`${app}/.git/hooks`]: "protected", [`${app}/keys/a`]: "secret", [`${app}/run`]: "shared" };
  assertAccess(
    { ...USUAL, [app]: "writable", ...inner },
    {
      [`${app}/a.txt`]: "rwcd",
      [`${app}/.git/hooks/pre-commit`]: "r",
      [`${app}/.git`]: "rw",
      [`${app}/keys/a`]: "",
      [`${app}/keys`]: "rw",
      [`${app}/run/.env`]: "",
      [`${HOME}/code/a/a.txt`]: "",
    },
  );
});

test("the longest rule decides, however deeply the rules are nested", () => {
  const state = `${HOME}/.local/share/tiller (2)`;
  assertAccess(
    { ...USUAL, [`${HOME}/.local`]: "readable", [state]: "secret", [`${state}/worktrees/1`]: "writable" },
    { [`${HOME}/.local/bin/uv`]: "r", [`${state}/settings.json`]: "", [`${state}/worktrees/1/a.txt`]: "rwcd" },
  );
  assertAccess(
    { ...USUAL, [HOME]: "readable" },
    { [`${HOME}/.zshrc`]: "r", [`${HOME}/.tiller/settings.json`]: "", [`${THREAD}/a.txt`]: "rwcd" },
  );
});

test("rules that the profile cannot express are refused", () => {
  const rules = { "/work": "writable", "/work/tiller": "secret", "/work/tiller/tmp": "writable" };
  assert.throws(() => launchWith(rules), /cannot keep \/work\/tiller read-only.*sandboxWrite/);
});

test("a path resolves through hidden folders and links, but those folders cannot be listed", () => {
  const profile = profileOf(USUAL);
  for (const folder of [HOME, `${HOME}/.tiller`, `${HOME}/.tiller/worktrees`]) {
    assert.ok(allows(profile, "file-read-metadata", folder, "DIRECTORY"), folder);
    assert.ok(!allows(profile, "file-read-data", folder, "DIRECTORY"), folder);
  }
  const [link, target] = [join(root, "current"), join(root, "v1")];
  mkdirSync(join(target, "bin"), { recursive: true });
  symlinkSync(target, link);
  assertAccess(
    { [root]: "shared", [`${link}/bin`]: "readable", [`${target}/bin`]: "readable" },
    { [link]: "r", [`${target}/bin/node`]: "r", [`${target}/token`]: "" },
  );
});

test("commands reach trustd, FSEvents, loopback and the thread's own sockets, and the default is to deny", () => {
  const rules = parse(profileOf(USUAL));
  assert.deepEqual(rules[1].slice(0, 2), ["deny", "default"]);
  const allowed = (operation) =>
    rules.filter(([action, name]) => action === "allow" && name === operation).flatMap((rule) => rule.slice(2));
  const services = allowed("mach-lookup").map(([, name]) => name);
  for (const name of ["com.apple.trustd.agent", "com.apple.FSEvents"]) assert.ok(services.includes(name), name);
  assert.deepEqual(
    allowed("network-outbound").map((filter) => filter.flat().at(-1)),
    ["localhost:*", PLACES.temporary, PLACES.privateHome, PLACES.gitSocketFolder],
  );
});

test("the command keeps its arguments and its TMPDIR, and its home is the private one", () => {
  const launch = launchWith(USUAL, ["printf", "%s|", "it's", "$HOME"]);
  const words = wordsOf(launch);
  assert.equal(execFileSync(words.at(-3), words.slice(-2), { encoding: "utf8" }), "it's|$HOME|");
  assert.ok(!words.some((word) => word.startsWith("TMPDIR=")));
  assert.equal(launch.home, PLACES.privateHome);
});
