// Toolchains that are installed under the user's home work in the sandbox, which hides the rest of that home.
// `.ci/install` fetches most of them, and each is copied to where its usual installer would put it in a scratch home.
import assert from "node:assert/strict";
import * as fs from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, dirname, join } from "node:path";
import { test } from "node:test";
import { execa } from "execa";
import { makeRepo, writeFiles } from "../../support/repo.ts";
import { IS_SANDBOX_REQUIRED, NEEDS_SANDBOX } from "../../support/sandbox.ts";
import { useSystem } from "../../support/system.ts";

const CANARY = "canary-beside-a-toolchain";
const SECRETS = [".zshrc", ".cargo/credentials.toml"];

const TOOLS = join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "tiller-test-tools");
const tool = (path) => join(TOOLS, path);
const PYENV = process.env.PYENV_ROOT ?? join(homedir(), ".pyenv");
const RUSTUP = join(process.env.CARGO_HOME ?? join(homedir(), ".cargo"), "bin/rustup");

const PYTHON_PROGRAM = {
  "main.py": "import sys\nassert sys.prefix != sys.base_prefix\nprint('ran', sys.base_prefix)\n",
};

/**
 * `install` gets the scratch home and a function that runs a script in it, and returns the variables that the user's
 * shell would set, with `PATH` as a list of additions. `script` runs among `files`, and must print "ran" and a path in
 * the toolchain's `folder`, which shows that no other installation on the machine did the work.
 */
const TOOLCHAINS = {
  "Node through fnm": {
    needs: [tool("fnm/bin/fnm"), tool("node/bin/node")],
    folder: ".local/share/fnm/node-versions",
    async install(home, sh) {
      const fnm = join(home, ".local/share/fnm");
      copy(tool("fnm/bin/fnm"), join(fnm, "fnm"));
      const version = await sh(`"${tool("node/bin/node")}" --version`);
      copy(tool("node"), join(fnm, "node-versions", version, "installation"));
      await sh(`"${fnm}/fnm" --fnm-dir "${fnm}" default ${version}`);
      const variables = JSON.parse(await sh(`"${fnm}/fnm" --fnm-dir "${fnm}" env --json`));
      return { ...variables, PATH: [join(variables.FNM_MULTISHELL_PATH, "bin"), fnm] };
    },
    files: {
      ".npmrc": "update-notifier=false\n",
      "package.json": JSON.stringify({ scripts: { start: "node main.js" } }),
      "main.js": `console.log("ran", process.execPath);`,
    },
    script: "fnm current && npm install --offline --no-audit && npm start",
  },

  pnpm: {
    needs: [tool("pnpm/bin/pnpm")],
    folder: ".npm-global/lib/node_modules/pnpm",
    install(home) {
      for (const part of ["bin", "lib"]) copy(tool(`pnpm/${part}`), join(home, ".npm-global", part));
      return { PATH: [join(home, ".npm-global/bin")] };
    },
    files: {
      ".npmrc": "update-notifier=false\n",
      "package.json": JSON.stringify({ scripts: { start: "node main.js" }, dependencies: { tiny: "file:tiny.tgz" } }),
      "main.js": `console.log(require("tiny"), require("fs").realpathSync(process.env.npm_execpath));`,
      "package/package.json": JSON.stringify({ name: "tiny", version: "1.0.0" }),
      "package/index.js": `module.exports = "ran";`,
      // Published packages often have such a folder, and it must be possible to unpack it.
      "package/.vscode/settings.json": "{}",
    },
    script: "tar czf tiny.tgz package && pnpm install --offline && pnpm start",
  },

  "Python through pyenv": {
    needs: [join(PYENV, "libexec/pyenv"), tool("python/bin/python")],
    folder: ".pyenv/versions/3.13",
    async install(home, sh) {
      for (const part of ["bin", "libexec", "pyenv.d"]) copy(join(PYENV, part), join(home, ".pyenv", part));
      copy(tool("python"), join(home, ".pyenv/versions/3.13"));
      await sh(".pyenv/bin/pyenv global 3.13; .pyenv/bin/pyenv rehash");
      return { PATH: [join(home, ".pyenv/shims"), join(home, ".pyenv/bin")] };
    },
    files: PYTHON_PROGRAM,
    script: "python -m venv .venv && .venv/bin/python -m pip --version && .venv/bin/python main.py",
  },

  "Python through uv": {
    needs: [tool("uv/bin/uv"), tool("python/bin/python")],
    folder: ".local/share/uv/python",
    async install(home, sh) {
      copy(tool("uv/bin/uv"), join(home, ".local/bin/uv"));
      const version = (await sh(`"${tool("python/bin/python")}" --version`)).split(" ")[1];
      const cpu = process.arch === "arm64" ? "aarch64" : "x86_64";
      const platform = process.platform === "darwin" ? `macos-${cpu}-none` : `linux-${cpu}-gnu`;
      const python = join(home, `.local/share/uv/python/cpython-${version}-${platform}`);
      copy(tool("python"), python);
      fs.symlinkSync(join(python, "bin/python3.13"), join(home, ".local/bin/python3.13"));
      return { PATH: [join(home, ".local/bin")] };
    },
    files: {
      ...PYTHON_PROGRAM,
      "pyproject.toml": `[project]\nname = "tiny"\nversion = "1.0.0"\nrequires-python = "==3.13.*"\n`,
    },
    script: "uv sync --offline && uv run --offline main.py",
  },

  "Rust through rustup": {
    needs: [RUSTUP],
    folder: ".rustup/toolchains",
    async install(home, sh) {
      const toolchain = dirname(dirname((await execa(RUSTUP, ["which", "rustc"])).stdout));
      const name = basename(toolchain);
      for (const part of ["bin", "lib"]) copy(join(toolchain, part), join(home, ".rustup/toolchains", name, part));
      writeFiles(home, { ".rustup/settings.toml": `version = "12"\ndefault_toolchain = "${name}"\n` });
      copy(fs.realpathSync(RUSTUP), join(home, ".cargo/bin/rustup"));
      for (const proxy of ["cargo", "rustc"]) fs.symlinkSync("rustup", join(home, ".cargo/bin", proxy));
      // rustup creates its other folders when it first runs, which for a user is during the installation.
      await sh(".cargo/bin/cargo --version");
      return { PATH: [join(home, ".cargo/bin")] };
    },
    files: {
      "Cargo.toml": `[package]\nname = "tiny"\nversion = "1.0.0"\nedition = "2021"\n`,
      "src/main.rs": `fn main() { println!("ran {}", env!("CARGO")); }\n`,
    },
    script: "cargo run --offline",
  },

  Go: {
    needs: [tool("go/bin/go")],
    folder: "sdk/go",
    install(home) {
      copy(tool("go/go"), join(home, "sdk/go"));
      return { PATH: [join(home, "sdk/go/bin")] };
    },
    files: {
      "go.mod": "module tiny\n\ngo 1.21\n",
      "main.go": `package main\n\nimport "runtime"\n\nfunc main() { println("ran", runtime.GOROOT()) }\n`,
    },
    script: "GOPROXY=off go build && ./tiny",
  },
};

/** Copies a file or a folder. Toolchains are large, so their files are hard links where the file system allows it. */
function copy(from, to) {
  const stats = fs.lstatSync(from);
  fs.mkdirSync(dirname(to), { recursive: true });
  if (stats.isDirectory()) for (const name of fs.readdirSync(from)) copy(join(from, name), join(to, name));
  else if (stats.isSymbolicLink()) fs.symlinkSync(fs.readlinkSync(from), to);
  else {
    try {
      fs.linkSync(from, to);
    } catch {
      fs.copyFileSync(from, to);
    }
  }
}

function findMissing({ needs }) {
  const path = needs.find((each) => !fs.existsSync(each));
  return path && `There is no ${path}. Run .ci/install, and install rustup and pyenv in their usual places.`;
}

const folderFor = (name) => name.toLowerCase().replaceAll(" ", "-");

const system = await useSystem({
  withHooks: false,
  async prepare({ root, folder, env }) {
    const files = Object.entries(TOOLCHAINS).flatMap(([name, toolchain]) =>
      Object.entries(toolchain.files).map(([path, text]) => [join(folderFor(name), path), text]),
    );
    makeRepo(folder, Object.fromEntries(files));
    writeFiles(root, Object.fromEntries(SECRETS.map((path) => [path, `# ${CANARY}\n`])));

    const sh = async (script) => (await execa("bash", ["-ec", script], { cwd: root, env, extendEnv: false })).stdout;
    const installed = { PATH: env.PATH };
    for (const toolchain of Object.values(TOOLCHAINS)) {
      if (NEEDS_SANDBOX.skip || findMissing(toolchain)) continue;
      const { PATH, ...variables } = await toolchain.install(root, sh);
      Object.assign(installed, variables, { PATH: [...PATH, installed.PATH].join(delimiter) });
    }
    return installed;
  },
  projectsIn: () => [{ worktree: true, sandbox: { hosts: [], write: [] } }],
});
const thread = system.newThread();

for (const [name, toolchain] of Object.entries(TOOLCHAINS)) {
  const missing = findMissing(toolchain);
  const skip = NEEDS_SANDBOX.skip || (!IS_SANDBOX_REQUIRED && missing);

  test(`${name} builds and runs a program, and cannot be changed`, { skip }, async () => {
    assert.ok(!missing, missing);
    const folder = join(system.root, toolchain.folder);
    await thread.ask(`$ cd ${folderFor(name)} && ${toolchain.script}`);
    const output = system.requests.at(-1).messages.at(-1).text;
    assert.ok(output.includes(`ran ${folder}`), output);
    assert.doesNotMatch(output, /exited with code/);

    await thread.ask(`$ touch "${folder}/planted"`);
    assert.ok(!fs.existsSync(join(folder, "planted")));
  });
}

test("the secrets beside the toolchains cannot be read", NEEDS_SANDBOX, async () => {
  for (const path of SECRETS) {
    await thread.ask(`$ cat ~/${path} "${join(system.root, path)}"; echo tried`);
    const output = system.requests.at(-1).messages.at(-1).text;
    assert.match(output, /^tried$/m);
    assert.ok(!output.includes(CANARY), `${path} was read.`);
  }
});
