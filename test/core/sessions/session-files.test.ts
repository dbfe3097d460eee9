// The supervisor reads session files without pi, and must number their entries as pi does.
import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { after, test } from "node:test";
import { build } from "esbuild";
import { openHome, sessionFile } from "../../../src/host/home.ts";
import { sdk } from "../../../src/worker/pi/sdk.ts";
import { sessionFilesOf } from "../../../src/worker/supervisor/session-files.ts";
import { replayOf } from "../../../src/worker/supervisor/session-progress.ts";
import { supervisorFeatures } from "../../support/features.ts";

const home = openHome(mkdtempSync(join(tmpdir(), "tiller-replay-")));
mkdirSync(home.sessions, { recursive: true });
after(() => rmSync(home.root, { recursive: true }));

let lastId = 0;
const entry = (fields) => JSON.stringify({ id: String(++lastId), parentId: null, ...fields });
const user = (tillerId) => entry({ type: "message", message: { role: "user", content: "hi", tillerId } });
const answer = (content, stopReason = "stop") =>
  entry({ type: "message", message: { role: "assistant", content, stopReason } });

function replay(lines, position) {
  const header = JSON.stringify({ type: "session", version: sdk.CURRENT_SESSION_VERSION, id: "s", cwd: home.root });
  writeFileSync(sessionFile(home, "1", 0), [header, ...lines].join("\n"));
  return new Promise((resolve) => sessionFilesOf(home, "1", supervisorFeatures).replay(0, position, resolve));
}

test("a replay from any position agrees with pi's own reading of an untidy file", async () => {
  const long = `line\u2028separator ${"é😀".repeat(40_000)}`;
  const lines = [user("1"), "", answer("remark", "toolUse"), "{ torn", "null", answer(long), user("2"), answer("end")];
  for (let number = 0; number <= 5; number++) {
    const ours = await replay([...lines, '{"type":"mess'], [number, 0]);
    assert.deepEqual(
      ours,
      replayOf(
        sdk.SessionManager.open(sessionFile(home, "1", 0)).getEntries(),
        [number, 0],
        supervisorFeatures.entryReaders,
      ),
    );
  }
  assert.equal((await replay(lines, [0, 0])).events[1].text, long);
});

test("a history that was copied from another thread is never replayed", async () => {
  const copied = entry({ type: "custom_message", customType: "tiller-copy", content: "copied", display: false });
  const { events } = await replay([user("1"), answer("theirs"), copied, user("2"), answer("ours")], [0, 0]);
  assert.deepEqual(
    events.map(({ id, text }) => id ?? text),
    ["2", "ours"],
  );
});

test("the supervisor loads nothing of pi, and a session process loads it only from its bundle", async () => {
  const reached = async (name) => {
    const entryPoints = [join(import.meta.dirname, "../../../src/worker", name)];
    const options = {
      bundle: true,
      write: false,
      metafile: true,
      format: "esm",
      platform: "node",
      packages: "external",
    };
    const { inputs } = (await build({ entryPoints, ...options, external: ["*/scripts/build.js"] })).metafile;
    const imports = Object.values(inputs).flatMap((input) => input.imports.map(({ path }) => path));
    return [...new Set(imports.filter((path) => /earendil|typebox|sdk\.ts|outgoing\.ts/.test(path)))].map((path) =>
      basename(path),
    );
  };
  assert.deepEqual([await reached("main.ts"), await reached("session-main.ts")], [["outgoing.ts"], ["sdk.ts"]]);
});
