// What counts as a secret and what stays readable: by form, by name, in files, and in text that was cut.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash, generateKeyPairSync } from "node:crypto";
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { after, test } from "node:test";
import { rootCertificates } from "node:tls";
import { git } from "../../../src/worker/git/run.ts";
import { withoutSecrets } from "../../../src/worker/sandbox/environment.ts";
import { secretsIn } from "../../../src/worker/secrets/definition.ts";
import { registerSecrets } from "../../../src/worker/secrets/known.ts";
import { confirmCommitSecrets, confirmPushSecrets, hideInPatch } from "../../../src/worker/secrets/patch.ts";
import { hideForEditing, redact, redactUnfinished } from "../../../src/worker/secrets/redact.ts";
import { hideInFile, hideInText } from "../../../src/worker/secrets/scan.ts";
import { ProjectSecrets, secretsInFile } from "../../../src/worker/secrets/sources.ts";

let seed = 0;
/** Secrets are generated, so that no scanner finds one in this file. */
function random(length, encoding = "base64") {
  const bytes = createHash("shake256", { outputLength: 2 * length })
    .update(String(seed++))
    .digest(encoding);
  return bytes.replace(/[+/=]/g, "").slice(0, length);
}
const root = mkdtempSync(join(tmpdir(), "tiller-secrets-"));
after(() => rmSync(root, { recursive: true }));

const pem = (type, options, encoding) =>
  generateKeyPairSync(type, options).privateKey.export({ format: "pem", ...encoding });
const marked = (label, body) =>
  `-----BEGIN ${label}-----\n${body.match(/.{1,70}/g).join("\n")}\n-----END ${label}-----\n`;
const RSA = pem("rsa", { modulusLength: 1024 }, { type: "pkcs1" });
const KEYS = {
  RSA,
  ed25519: pem("ed25519", {}, { type: "pkcs8" }),
  encrypted: pem("ec", { namedCurve: "P-256" }, { type: "sec1", cipher: "aes-128-cbc", passphrase: "x" }),
  OpenSSH: marked("OPENSSH PRIVATE KEY", `b3BlbnNzaC1rZXktdjE${random(345)}==`),
};
const bodyLines = (key) => key.split("\n").filter((line) => /^[\w+/=]{8,}$/.test(line));

function assertNoPartOf(secrets, shown, length = 8) {
  for (const secret of secrets)
    for (let at = 0; at + length <= secret.length; at++)
      assert.ok(!shown.includes(secret.slice(at, at + length)), `${secret.slice(at, at + length)} is in:\n${shown}`);
}

test("an unknown secret is hidden by its form, and the text around it is shown", () => {
  const cases = [
    ["token § expired", `ghp_${random(36)}`],
    ["§ // secretlint-disable-line", `hf_${random(60).replace(/\d/g, "").slice(0, 34)}`],
    ["é\n(§) and more", `SG.${random(22)}.${random(43)}`],
    ["id §", `AKIA${random(16).toUpperCase()}`],
    ["aws_secret_access_key = §", `/${random(19)}+${random(19)}`],
    ['"SecretAccessKey": "§",', `${random(39)}/`],
    ["AWS_SECRET_ACCESS_KEY=§\nPORT=3000", `/${random(39)}`],
    ["Bot §.", `M${random(25)}.${random(6)}.${random(38)}`],
    ["https://discord.com/api/webhooks/123456789012345678/§", random(68)],
    ["§", `sk-or-v1-${random(64, "hex")}`],
    ["§", `sk-ant-oat01-${random(90)}`],
    ["cookie §;", `eyJ${random(20)}.eyJ${random(40)}.${random(43)}`],
    ["origin\thttps://ann:§@example.com/a.git (fetch)", "hunter22"],
    ["url = https://§@git.example/a.git", random(40, "hex")],
    ["DATABASE_URL=postgres://app:§@localhost:5432/app", "p@ss!w0rd"],
    ["amqp://app:§@mq/vhost", "ab/cd+ef"],
    ["redis://:§@cache:6379/0", "sunshine"],
    ["GET /v1/items?page=2&api_key=§&sort=asc", random(24)],
    ["Server=db;User Id=sa;Password=§;Encrypt=true", "Tr0ub4dor"],
    ["DB_PASS=§\nDEBUG=true", "a&b;c(1)"],
    ["spring.datasource.password=§\nserver.port=80", "sunshine"],
    ["      POSTGRES_PASSWORD: §\n      POSTGRES_DB: app", "sunshine"],
    ["DB_PASS=§", "secret123"],
    ["export GH_PAT='§'", random(20)],
    ["run: PGPASSWORD=§ psql -h db", "swordfish"],
    ["//registry.npmjs.org/:_authToken=§", random(36, "hex")],
    ["  password: §\n  port: 5432", "s3cr3t-Pw9"],
    ['const apiKey = "§";', random(32, "hex")],
    ['curl -H "Authorization: Bearer §" https://example.com', random(30)],
    ["curl -u ann:§ https://example.com", "hunter22"],
    ...[
      "      - MYSQL_ROOT_PASSWORD=§\n      - TZ=UTC",
      '      - "MYSQL_ROOT_PASSWORD=§"',
      "  password: § # production",
      "\ufeffDB_PASS=§\r\n",
      "     3\tDB_PASS=§",
      ".env:3:DB_PASS=§",
      "mysql -h db -u root -p§ app",
      "docker login -u ann -p § registry.example",
      "redis-cli -h cache -a § ping",
      "sshpass -p '§' ssh host",
      "deploy --password § --force",
      "define('DB_PASSWORD', '§');",
      "CREATE USER app WITH PASSWORD '§';",
      "requirepass §",
      "app:§@tcp(localhost:3306)/app",
    ].map((text) => [text, "Tr0ub4dor&3x"]),
    ...[
      "- name: API_TOKEN\n  value: §",
      '{"name":"API_TOKEN","value":"§"}',
      '<add key="ApiKey" value="§" />',
      "ENV API_TOKEN §",
      'const apiKey: string = "§";',
      'os.getenv("API_KEY", "§")',
      'process.env.API_KEY ?? "§"',
      "token: |\n  §\nport: 80",
    ].map((text) => [text, random(32, "hex")]),
    ["      POSTGRES_PASSWORD: §", "MyDbPass2024"],
    ["DB_PASS=§", "ab(cd9;Xy"],
    ["SECRET_KEY = '§'", `django-insecure-${random(24, "hex").replace(/.../g, "$&#(")}`],
    ["client-key-data: §", Buffer.from(RSA).toString("base64")],
  ];
  for (const [text, secret] of cases)
    assert.equal(redact(text.replace("§", () => secret)), text.replace("§", "[hidden]"));
});

test("ordinary text stays readable", () => {
  const hash = random(40, "hex");
  const cases = [
    `commit ${hash}\nCACHE_KEY=${hash}\nkey: "${hash}"`,
    "NODE_ENV=development\nPORT=3000\nMAX_TOKENS=200000\nTOKEN_TTL=86400\nJWT_ALGORITHM=HS256\nPWD=/home/ann/app",
    "SECRET_NAME=prod-db-credentials\nKEY_FILE=/etc/keys/server.pem\nSSH_KEY=~/.ssh/id_ed25519\nAUTH_PROVIDER=google-oauth2",
    "API_KEY=your-api-key\nDB_PASSWORD=changeme\nTOKEN=${TOKEN}\nSECRET=$OTHER\nPASSWORD=\nNEXT=1\nPOSTGRES_PASSWORD=postgres",
    "postgres://user:password@localhost/app postgres://app:${DB_PASS}@db ssh://git@example.com http://localhost:5173/@vite/client",
    'const token = await getToken(user);\npassword: string;\nsecret: Uint8Array\nconst STORAGE_KEY="user-settings";',
    'RESET_PASSWORD="reset-password"\n  DB_PASSWORD: dbPassword,\nSECRET_KEY: SecretStr\nlogin({ password: "test1234" })',
    "SECRET_KEY=os.environ['KEY']\nconnect(password=password, token=self.token)\npassword: hashedPassword2,",
    '"js-tokens": "^4.0.0", "registry-auth-token": "5.0.2", "password": "Enter your password"',
    `"integrity": "sha512-${random(86)}=="\nid: 123e4567-e89b-42d3-a456-426614174000 sk-learn-compatible-estimator`,
    'const START = "-----BEGIN PRIVATE KEY-----";\nreturn parsePrivateKeyBody(text);\nconst END = "-----END PRIVATE KEY-----";',
    `${random(64, "hex")}\n${random(64, "hex")}\nPASS: test_1.sh\ninput[hidden] { display: none }`,
    'API_KEY=test-api-key\nSECRET_KEY=secret-key-change-in-production\nAuthorization: "Bearer valid-token"',
    'login({ password: "WrongPassword123!" })\n"minipass": "npm:minipass@7"\n  secret: HmacSha256\n  password: Vec<u8>',
    `https://codecov.io/gh/o/r/graph/badge.svg?token=${random(10)}`,
    "find /var/lib/mysql -print0; echo $(mysql -u root -p$DB_PASS)",
    "mysql -u root -p app\ndocker run mysql -p3306:3306 x\ndocker login --password-stdin\n  --password string  The password",
    '  PASS=0;FAIL=0\n  API_KEY=settings.api_key,\nSECRET_KEY=read(path).key\nconst TOKEN: string = "[a-z0-9]{32}";',
    '- name: API_TOKEN\n  value: ${{ secrets.TOKEN }}\n["API_KEY", "S3_BUCKET_2"]\n["DB_PASSWORD", "S3_BUCKET"]',
    rootCertificates.slice(0, 5).join("\n"),
  ];
  for (const text of cases) assert.equal(redact(text), text);
});

test("an env file is read whatever the case of its name, and however its lines end", () => {
  const value = random(32);
  for (const end of ["\n", "\r\n", "\r"])
    assert.deepEqual(secretsInFile("/app/PROD.ENV", `\ufeffPORT=80${end}SESSION=${value}${end}A=1`), [value]);
});

test("a value with escapes in an env file is known as it is written, and as a program gets it", () => {
  const found = secretsInFile("/app/.env", 'DB_PASS="ab\\"cd9xyz"\r\nexport MQ_PASS=pa\\$\\$word9\r\n');
  for (const value of ['ab\\"cd9xyz', 'ab"cd9xyz', "pa$$word9"]) assert.ok(found.includes(value), value);
});

for (const [name, key] of Object.entries(KEYS)) {
  test(`no line of an unknown ${name} key is shown, however it is printed or cut`, () => {
    const lines = key.trimEnd().split("\n");
    const printed = [
      key,
      key.replaceAll("\n", "\r\n"),
      JSON.stringify({ private_key: key }),
      lines.map((line, index) => `${String(index + 9).padStart(6)}\t${line}`).join("\n"),
      lines.map((line) => `keys/server.pem:${line}`).join("\n"),
      lines.map((line) => `+${line}`).join("\n"),
      lines.map((line) => `  "${line}\\n" +`).join("\n"),
      ...(name === "encrypted" ? [] : [lines.join(" ")]),
      ...lines.flatMap((_line, at) => [lines.slice(0, at).join("\n"), lines.slice(at).join("\n")]),
    ];
    for (const text of printed) {
      const shown = redact(`before\n${text}\nand after`);
      assertNoPartOf(bodyLines(key), shown);
      assert.match(shown, /^before\n.*\nand after$/s);
    }
    for (let length = 0; length < key.length; length++)
      assertNoPartOf(bodyLines(key), redactUnfinished(key.slice(0, length)));
  });
}

test("a cut line of a key is hidden even if it looks like a word", () => {
  const start = RSA.split("\n").slice(0, 3).join("\n");
  assert.equal(redact(`${start}\nIdgwfbbd`), redact(start) + "\n[hidden]");
});

test("the middle of a key is hidden without either of its markers", () => {
  assert.equal(redact(bodyLines(RSA).slice(3, 6).join("\n")), "[hidden]\n[hidden]\n[hidden]");
});

test("a preview shows at most the first characters of an unknown token that is being written", () => {
  const cases = [
    ["use ", `ghp_${random(36)}`],
    ["use ", `MTIzN${random(21)}.${random(6)}.${random(38)}`],
    ["postgres://app:", "correct-horse-battery"],
    ["DB_PASS=", "correct-horse-battery"],
  ];
  for (const [start, secret] of cases)
    for (let length = 0; length <= secret.length; length++)
      assertNoPartOf([secret], redactUnfinished(start + secret.slice(0, length)), 14);
  for (const text of ["see src/worker/secrets/redact.ts", `at ${random(40, "hex")}`, "open http://localhost:3000"])
    assert.equal(redactUnfinished(text), text);
});

test("a variable is judged by its name and its value, and the sandbox gets none that has a secret", () => {
  const [aws, token] = [`/${random(39)}`, random(24)];
  const secret = [
    ["DATABASE_URL", "postgres://app:hunter22@db/app", "hunter22"],
    ["GH_PAT", token],
    ["DB_PASS", "hunter2"],
    ["dbPassword", "two words"],
    ["AWS_SECRET_ACCESS_KEY", aws],
    ["API_KEY_STAGING", "a-long-plain-value"],
    ["SLACK_WEBHOOK_URL", `https://hooks.example/services/${token}`, token],
    ["Authorization", `Bearer ${token}`, token],
    ["ANYTHING", `glpat-${token}`],
  ];
  for (const [name, value, part = value] of secret) {
    assert.deepEqual([...new Set(secretsIn(name, value))], [part], name);
    assert.deepEqual(withoutSecrets({ [name]: value }), {}, name);
  }
  const ordinary = {
    SESSION_SECRET: "development",
    TOKEN_PORT: "8080",
    GOOGLE_APPLICATION_CREDENTIALS: "/Users/Ann/Keys/service2024",
    KEY_VAULT_NAME: "company-production",
    GIT_COMMIT: random(40, "hex"),
    KEYCLOAK_URL: "https://sso.example/auth",
    apiKey: "OPENAI_API_KEY",
  };
  for (const [name, value] of Object.entries(ordinary)) assert.deepEqual(secretsIn(name, value), [], name);
});

test("a known secret is hidden when it is encoded, wrapped or cut", () => {
  const [token, password] = [random(48), "p&ss <w0rd>/9"];
  registerSecrets(Object.entries({ A_TOKEN: token, A_PASS: password, B_PASS: "swordfish" }));
  assert.equal(redact(`a ${encodeURIComponent(password)} b p&amp;ss &lt;w0rd&gt;/9`), "a [hidden] b [hidden]");
  assert.equal(redact("swordfish, swordfishes"), "[hidden], swordfishes");
  for (const start of ["", "a", "ab"])
    assert.match(redact(Buffer.from(start + token).toString("base64")), /^.{0,4}\[hidden\].{0,4}$/);
  for (let at = 12; at <= 36; at++)
    assert.equal(redact(`${token.slice(0, at)}\n${token.slice(at)}`), "[hidden]\n[hidden]");
});

test("the secrets of env files and of settings are read, and their ordinary values are not", () => {
  const [a, b] = [random(32), random(32, "hex")];
  const env = `# note\nstray line\nexport ONE_KEY="${a}"\nMAILER=${b}\nNODE_ENV=development\nPORT=3000\nBUILD=${random(40, "hex")}\nDB_NAME=warehouse\nDB_PASS=warehouse\n`;
  assert.deepEqual(new Set(secretsInFile("/app/.env.local", env)), new Set([a, b]));
  const settings = {
    x: { args: ["--api-key", a], headers: { "X-Auth-Token": b }, model: "claude-sonnet-4-5-20250929" },
  };
  assert.deepEqual(new Set(secretsInFile("/pi/mcp.json", JSON.stringify(settings))), new Set([a, b]));
});

test("a project's files are followed at any depth, as they are created and changed", () => {
  const folder = join(root, "project");
  const write = (path, value = random(20)) => {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), `API_KEY=${value}\n`);
    return value;
  };
  const first = write(".env");
  for (const path of [".env.example", "node_modules/a/.env", "home/worktrees/1/.env"]) write(path);
  execFileSync("mkfifo", [join(folder, ".env.pipe")]);
  symlinkSync(".", join(folder, "loop"));
  execFileSync("git", ["init", "-q"], { cwd: folder });
  const project = new ProjectSecrets({ project: { folder }, folder, worktree: null }, join(folder, "home"));
  assert.deepEqual(project.read(true), [first]);
  assert.deepEqual(project.read(true), []);
  for (const path of ["a/b/c/d/prod.env", "a/b/c/d/.env.local", ".env"]) {
    const value = write(path);
    assert.deepEqual(project.read(true), [value]);
  }
  execFileSync("git", ["remote", "add", "origin", `https://ann:${first}x@example.com/a.git`], { cwd: folder });
  assert.deepEqual(project.read(true), [`${first}x`]);
});

test("a text file keeps its encoding, and a binary file every byte", async () => {
  const token = `ghp_${random(36)}`;
  for (const [start, encoding] of [
    ["é", "utf8"],
    ["é", "latin1"],
    ["\ufeffé", "utf16le"],
  ]) {
    const hidden = await hideInFile(Buffer.from(`${start} ${token}\r\n`, encoding));
    assert.deepEqual(hidden, { bytes: Buffer.from(`${start} [hidden]\r\n`, encoding), hasHidden: true });
  }
  for (const bytes of [`\0 ${token}`, `%PDF-1.4 ${token}`].map((text) => Buffer.from(text)))
    assert.deepEqual(await hideInFile(bytes), { bytes, hasHidden: false });
});

test("a key on the border between two chunks of a long text is hidden whole", async () => {
  const filler = "x \n".repeat((512 * 1024 - 401) / 3);
  assert.equal(await hideInText(filler + RSA + filler), filler + redact(RSA) + filler);
});

test("an edited text gets its secrets back, wherever they were moved", () => {
  const [a, b] = [`ghp_${random(36)}`, `ghp_${random(36)}`];
  const { shown, restore } = hideForEditing(`${a} ${b} ${a} [hidden 2]`);
  assert.equal(shown, "[hidden] [hidden 3] [hidden] [hidden 2]");
  assert.equal(restore("[hidden 3], [hidden 2], [hidden]"), `${b}, [hidden 2], ${a}`);
});

function repository(name) {
  const folder = join(root, name);
  mkdirSync(folder);
  const identity = ["-c", "user.name=Ann", "-c", "user.email=ann@example.com", "-c", "commit.gpgsign=false"];
  const sh = (...args) => execFileSync("git", [...identity, ...args], { cwd: folder, encoding: "utf8" }).trim();
  sh("init", "-q");
  const commit = (files, message = "Change") => {
    for (const [path, text] of Object.entries(files)) writeFileSync(join(folder, path), text);
    sh("add", "-A");
    sh("commit", "-q", "--allow-empty", "-m", message);
    return sh("rev-parse", "HEAD");
  };
  return { sh, commit, run: (args, options) => git(folder, args, options) };
}

test("a patch keeps its lines, flags each added one with hidden text, and shows no key in its context", async () => {
  const { sh, commit } = repository("patch");
  const token = `ghp_${random(36)}`;
  const config = (near, far) => `${RSA}${near}\n${" .\n".repeat(9)}${far}\n`;
  commit({ "a.conf": config(" 1", " 1"), "b.pem": KEYS.OpenSSH });
  const rotated = marked("OPENSSH PRIVATE KEY", `b3BlbnNzaC1rZXktdjE${random(345)}==`);
  commit({
    "a.conf": config(" 2", " 2"),
    "b.pem": rotated,
    "c.ts": `run("${token}");\r\nok();\n`,
  });
  const patch = `${sh("diff-tree", "-p", "HEAD^", "HEAD")}\n\n`;
  const hidden = await hideInPatch(patch);
  assertNoPartOf([token, ...[RSA, KEYS.OpenSSH, rotated].flatMap(bodyLines)], hidden);
  assert.ok(hidden.includes(`${"-[hidden]\n".repeat(6)}${"+[hidden] ⚠\n".repeat(6)} -----END`), hidden);
  assert.ok(hidden.includes('+run("[hidden]"); ⚠\r\n+ok();\n'));
});

test("a commit stops only at a secret that it adds, and goes on if the owner agrees", async () => {
  const { commit, run } = repository("commit");
  const [old, added] = [`ghp_${random(36)}`, `ghp_${random(36)}`];
  const base = commit({ "old.ts": `a("${old}");\n` });
  const paths = ["old.ts", "copy.ts", '"n\\303\\251 w.ts"', "z.bin", "large.txt"];
  const planned = (tree) => ({ parents: [base], tree, paths });
  const moved = commit({ "old.ts": `b("${old}");\n`, "copy.ts": old, "not-ours.ts": added });
  await confirmCommitSecrets(run, planned(moved), assert.fail);
  const next = commit({
    "né w.ts": `one();\nuse("${added}");\n`,
    "z.bin": `\0\n${RSA}`,
    "large.txt": added.padEnd(11 * 2 ** 20),
  });
  const asked = [];
  await confirmCommitSecrets(run, planned(next), async (question) => asked.push(question) > 0);
  assert.deepEqual(asked, [{ kind: "secret", action: "commit", files: ["né w.ts:2", "z.bin:3"], fileCount: 2 }]);
  await assert.rejects(
    confirmCommitSecrets(run, planned(next), async () => false),
    /nothing was committed, because there is a secret in né w\.ts:2, z\.bin:3\./,
  );
});

test("a push stops at a secret in any new commit or its message, but not at one that a merge brought", async () => {
  const { sh, commit, run } = repository("push");
  const base = commit({ "a.txt": "a\n" });
  sh("update-ref", "refs/remotes/origin/main", commit({ "theirs.txt": `ghp_${random(36)}\n` }));
  sh("checkout", "-q", "--detach", base);
  commit({ "b.txt": "b\n" });
  sh("merge", "-q", "--no-edit", "origin/main");
  await confirmPushSecrets(run, sh("rev-parse", "HEAD"), ["--remotes=origin"], assert.fail);
  commit({ "b.txt": `ghp_${random(36)}\n` });
  const last = commit({ "b.txt": "b\n" }, `Remove glpat-${random(20)}`);
  await assert.rejects(
    confirmPushSecrets(run, last, ["--remotes=origin"], async () => false),
    /nothing was pushed, because there is a secret in b\.txt:1, a commit's message\./,
  );
});
