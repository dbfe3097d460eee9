// No known secret, and no part of one, leaves the worker, wherever text is later shortened or split.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import * as v from "valibot";
import { questionSchema } from "../../../src/protocol/dialogs.ts";
import {
  ANSWER_PIECE_LIMIT,
  DRAFT_LIMIT,
  eventSchema,
  FILE_PIECE_BYTES,
  sessionInfoSchema,
} from "../../../src/protocol/events.ts";
import { CAUSE_LIMIT, id as idSchema, LINE_LIMIT, numericId } from "../../../src/protocol/fields.ts";
import { clip } from "../../../src/protocol/text.ts";
import { registerSecrets } from "../../../src/worker/secrets/known.ts";
import { preparePreview, prepareQueryResult } from "../../../src/worker/supervisor/outgoing.ts";
import { connect } from "../../support/connection-rig.ts";
import { supervisorFeatures } from "../../support/features.ts";
import { seeded } from "../../support/random.ts";
import {
  assertNoSecret,
  bench,
  decode,
  filler,
  KEY,
  openThread,
  PASSPHRASE,
  PEM,
  prepare,
} from "../../support/secret-session.ts";

const { contracts, jobs } = supervisorFeatures;
const answerEntry = (text) => ({ type: "message", message: { role: "assistant", content: text, stopReason: "stop" } });

test("a secret at the place where a cause is clipped is hidden whole", () => {
  for (let before = 1; before <= KEY.length; before++) {
    const [{ cause }] = prepare({ kind: "warning", cause: filler(CAUSE_LIMIT - before) + KEY + filler(50) });
    assert.equal(cause, clip(`${filler(CAUSE_LIMIT - before)}[hidden]${filler(50)}`, CAUSE_LIMIT));
  }
});

test("a secret that straddles two pieces of an answer is hidden, and a replay sends only the missing pieces", () => {
  const text = filler(ANSWER_PIECE_LIMIT - 10) + KEY + filler(ANSWER_PIECE_LIMIT + 100);
  const replay = (position) => connect({ entries: [answerEntry(text)], stream: "earlier", position }).events("answer");
  const pieces = replay([0, 0]);
  assert.equal(pieces.map((piece) => piece.text).join(""), text.replace(KEY, "[hidden]"));
  assert.deepEqual(
    pieces.map(({ at, pieces: count }) => `${at} of ${count}`),
    ["1,0 of 3", "1,1 of 3", "1,2 of 3"],
  );
  assert.deepEqual(replay([1, 0]), pieces.slice(1));
  assert.deepEqual(replay([1, 2]), []);
  assert.deepEqual(replay([1, Number.MAX_SAFE_INTEGER]), []);
});

test("previews and the end of a run show no secret that shortening, white space or colours would have disguised", () => {
  const rig = connect();
  rig.startRun();
  const step = (callId, subject, isPath, output) => {
    rig.signal({ kind: "tool-started", callId, tool: "bash", subject, isPath });
    rig.signal({ kind: "tool-output", callId, output });
  };
  step("1", `login  ${PASSPHRASE}\n now`, false, `first\n${PEM}\nlast\n`);
  step("2", `/${KEY}/${filler(66)}`, true, KEY + filler(LINE_LIMIT - 3));
  step(
    "3",
    filler(LINE_LIMIT - 4) + KEY,
    false,
    `${KEY.slice(0, 9)}\x1b[31m${KEY.slice(9, 18)}\x1b[0m${KEY.slice(18)}`,
  );
  rig.signal({ kind: "draft", text: filler(100) + KEY + filler(DRAFT_LIMIT - 43) });
  rig.signal({ kind: "status", text: `using ${KEY}` });
  const { steps, draft, status } = rig.frames.at(-1).activity;
  assert.deepEqual(
    steps.map((each) => [each.subject, each.tail]),
    [
      ["login [hidden] now", "first\n[hidden]\nlast"],
      [`dden]/${filler(66)}`, `en]${filler(LINE_LIMIT - 3)}`],
      [`${filler(LINE_LIMIT - 4)}[hi…`, "[hidden]"],
    ],
  );
  assert.deepEqual([draft, status], [`en]${filler(DRAFT_LIMIT - 43)}`, "using [hidden]"]);
  rig.endRun();
  assert.deepEqual(rig.events("run-ended")[0].activity.steps, steps);
  assertNoSecret(rig.frames);
});

test("a preview hides a secret that the model or a command has only begun to write", () => {
  const text = `still writing ${KEY.slice(0, 20)}`;
  const step = { callId: "1", isPath: false, tool: "bash", subject: "env", state: "running", ms: 0, tail: text };
  const { draft, steps } = preparePreview({ steps: [step], total: 1, draft: text, status: "" });
  assert.deepEqual([draft, steps[0].tail], ["still writing [hidden]", "still writing [hidden]"]);
});

test("an approval loses nothing but secrets, so that it shows the command that would run", () => {
  const shown = (detail) =>
    prepare({ kind: "asked", dialog: 1, question: { kind: "approval", tool: "bash", detail } })[0].question.detail;
  const concealed = "true \x1b];pwd;:\x07 # ";
  assert.equal(shown(concealed + KEY.slice(0, 11)), concealed + KEY.slice(0, 11));
  assert.equal(shown(`${concealed}${KEY.slice(0, 9)}\x1b[0m${KEY.slice(9)}`), `${concealed}[hidden]`);
  assert.equal(shown(concealed + KEY), `${concealed}[hidden]`);
});

test("a field inside an event is covered, even if it has the name of an identifier", () => {
  const [{ details }] = prepare({ kind: "added-later", id: "1", details: { id: KEY, keyId: KEY, type: KEY } });
  assert.deepEqual(details, { id: "[hidden]", keyId: "[hidden]", type: "[hidden]" });
});

test("text without a secret is not changed, and placeholders, paths and variable names are no secrets", () => {
  registerSecrets(Object.entries({ A_KEY: "ollama", B_KEY: "/etc/keys/server.pem", C_KEY: "MY_OTHER_API_KEY" }));
  const event = { kind: "notice", text: "\x1b[1mollama\x1b[0m  reads /etc/keys/server.pem\nor MY_OTHER_API_KEY…" };
  assert.deepEqual(prepare(event), [event]);
});

test("a binary file that pi sends arrives byte for byte, but its comment and its path are covered", () => {
  const copy = join(bench.root, "sent");
  const bytes = Buffer.concat([Buffer.from(KEY, "base64"), Buffer.from(KEY), Buffer.alloc(FILE_PIECE_BYTES, 0xff)]);
  writeFileSync(copy, bytes);
  const details = { path: `/tmp/${KEY}.txt`, size: bytes.length, comment: `See ${KEY}`, copy };
  const entries = [{ type: "message", message: { role: "toolResult", toolName: "send_file", details } }];
  const pieces = connect({ entries, stream: "earlier" }).events("file");
  assert.deepEqual(decode(pieces), bytes);
  for (const { path, comment } of pieces) assert.deepEqual([path, comment], ["/tmp/[hidden].txt", "See [hidden]"]);
});

/**
 * Returns a random value for a schema, with secrets in its text, near the places where it would be cut. The values of
 * identifiers are added to `ids`. With this, an event or a job that is added to the protocol is tested too.
 */
function generate(schema, below, ids, key, parent) {
  const inner = (each, innerKey = key) => generate(each, below, ids, innerKey, schema);
  const limit = schema.pipe?.find(({ type }) => type === "max_length")?.requirement;
  if (schema === numericId) return "123";
  const isProjectName = key === "project" && parent === sessionInfoSchema;
  if (schema === idSchema || key === "base64" || isProjectName) return ids[ids.push(`${KEY}${ids.length}`) - 1];
  switch (schema.type) {
    case "string": {
      const secret = () => [KEY, PASSPHRASE, PEM][below(3)];
      const gap = () => filler([0, below(20), Math.max(0, (limit ?? 0) - below(40))][below(3)]);
      return gap() + secret() + gap() + (below(2) ? secret() : "");
    }
    case "object":
      return Object.fromEntries(Object.entries(schema.entries).map(([name, each]) => [name, inner(each, name)]));
    case "array":
      return Array.from({ length: below(4) === 0 && limit < 50 ? limit + 2 : 1 + below(3) }, () => inner(schema.item));
    case "tuple":
      return schema.items.map((each) => inner(each));
    case "variant":
      return inner(schema.options[below(schema.options.length)]);
    case "nullable":
      return below(4) === 0 ? null : inner(schema.wrapped);
    case "optional":
      return undefined;
    case "picklist":
      return schema.options[below(schema.options.length)];
    case "literal":
      return schema.literal;
    case "boolean":
      return below(2) === 0;
    case "number":
      return 0;
    default:
      throw new Error(`Teach this test to generate a value of the type "${schema.type}".`);
  }
}

const SEEDS = 40;

/** Replaces the schema that takes any feature's payload with one for each entry of that table in the contracts. */
function withPayloads({ options }, table) {
  const types = contracts.flatMap((contract) => Object.values(contract[table]));
  return options.flatMap((schema) =>
    "data" in schema.entries
      ? types.map(({ name, schema: data }) => v.object({ ...schema.entries, name: v.literal(name), data }))
      : schema,
  );
}

const anyQuestion = v.variant("kind", withPayloads(questionSchema, "questions"));
const eventSchemas = withPayloads(eventSchema, "events").map((schema) =>
  "question" in schema.entries ? v.object({ ...schema.entries, question: anyQuestion }) : schema,
);

for (const schema of eventSchemas) {
  const kind = schema.entries.kind.literal;
  const name = "data" in schema.entries ? ` ${schema.entries.name.literal}` : "";
  const fullSchema = name || kind === "asked" ? schema : eventSchema;
  test(`a random "${kind}${name}" event keeps its identifiers, fits its schema and shows no secret`, () => {
    for (let seed = 1; seed <= SEEDS; seed++) {
      const ids = [];
      const sent = prepare(generate(schema, seeded(seed), ids));
      assert.ok(
        sent.length > 0 && sent.every((event) => event.kind === kind && v.is(fullSchema, event)),
        `seed ${seed}`,
      );
      let json = JSON.stringify(sent);
      for (const id of ids) {
        assert.ok(json.includes(`"${id}"`), `seed ${seed} changed an identifier`);
        json = json.replace(`"${id}"`, "");
      }
      assertNoSecret(json, `seed ${seed}`);
    }
  });
}

for (const [name, { result: schema }] of jobs) {
  test(`a random result of the job "${name}" fits its schema and shows no secret`, () => {
    for (let seed = 1; seed <= SEEDS; seed++) {
      const output = { name, result: generate(schema, seeded(seed), []), upload: null };
      const [{ result }] = prepare({ kind: "handled", id: "1", output });
      assert.ok(v.is(schema, result), `seed ${seed}`);
      assertNoSecret(result, `seed ${seed}`);
    }
  });
}

test("a choice's value is an identifier, and is not changed", () => {
  const { queryResult } = prepareQueryResult(1, "models", [{ name: KEY, value: KEY }], supervisorFeatures);
  assert.deepEqual(queryResult, [{ name: "[hidden]", value: KEY }]);
});

/** Has pi ask a question in a session with or without a sandbox. `answers` collects what pi is told. */
function askIn(sandbox, question) {
  const rig = connect();
  rig.startRun();
  const sessionInfo = { project: "app", branch: null, hasWorktree: false, hasOtherProjects: false, sandbox };
  const settings = {
    model: "m",
    thinking: "off",
    context: null,
    spent: 0,
    today: { spent: 0, endsAt: 0 },
    cap: 0,
    status: "",
  };
  rig.connection.session.inform({ kind: "session-info", sessionInfo: { ...sessionInfo, ...settings } });
  const answers = [];
  rig.signal({ kind: "ask", question, resolve: (decision) => answers.push(decision) });
  return { rig, answers, asked: rig.events("asked")[0] };
}

test("nothing with a hidden part can be approved to run outside the sandbox", () => {
  const detail = `run ${KEY}`;
  const cases = [
    ["on", { kind: "outside-command", detail, reason: "" }, "refused"],
    ["on", { kind: "outside-command", detail: "run $KEY", reason: KEY }, "asked"],
    ["on", { kind: "extension-tool", tool: "ssh", detail }, "refused"],
    ["on", { kind: "approval", tool: "bash", detail }, "asked"],
    ["off", { kind: "approval", tool: "bash", detail }, "refused"],
    ["unavailable", { kind: "approval", tool: "bash", detail }, "refused"],
    ["off", { kind: "approval", tool: "write", detail }, "asked"],
  ];
  for (const [sandbox, question, expected] of cases) {
    const { rig, answers, asked } = askIn(sandbox, question);
    const outcome = [Boolean(asked), answers.map(({ button }) => button)];
    assert.deepEqual(outcome, expected === "asked" ? [true, []] : [false, ["deny"]], `${question.kind}, ${sandbox}`);
    assertNoSecret(rig.frames);
  }
});

test("pi gets an edited text with its secrets, and not with the marks that hid them", () => {
  const question = {
    kind: "input",
    title: "Edit",
    placeholder: "",
    prefill: `a ${KEY}\nb ${PASSPHRASE}`,
    isLong: true,
  };
  const { rig, answers, asked } = askIn("on", question);
  assert.equal(asked.question.prefill, "a [hidden]\nb [hidden 2]");
  rig.receive({
    type: "decision",
    dialog: asked.dialog,
    decision: { button: "write", text: "[hidden 2]\nc [hidden]" },
  });
  assert.deepEqual(answers, [{ button: "write", text: `${PASSPHRASE}\nc ${KEY}` }]);
});

test("a password that is also a word of the protocol does not make a frame invalid", () => {
  registerSecrets([["A_PASSWORD", "usage-limit"]]);
  const outcome = { kind: "failed", reason: "usage-limit", cause: "a usage-limit" };
  const [event] = prepare({
    kind: "run-ended",
    outcome,
    activity: { steps: [], total: 0, draft: "", status: "" },
    usage: null,
  });
  assert.deepEqual(event.outcome, { ...outcome, cause: "a [hidden]" });
});

test("a job that no feature has, or whose input does not fit its schema, fails with the cause", async (t) => {
  const { run } = await openThread(t, "5");
  await assert.rejects(run({ kind: "added-later" }), /has nothing called "added-later"/);
  await assert.rejects(run({ kind: "cap", dollars: KEY }), {
    message: '"cap" came without a valid dollars. Use the command again.',
  });
});
