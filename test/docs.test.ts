// Compares the manual's tables with the definitions that they describe, and follows its links.
import assert from "node:assert/strict";
import { existsSync, globSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { Command } from "commander";
import { ApplicationCommandOptionType, ApplicationCommandType } from "discord-api-types/v10";
import { Marked } from "marked";
import { KNOWN_KEYS } from "../src/cli/settings.ts";
import { commandDefinitions } from "../src/edge/cli.ts";

const ROOT = join(import.meta.dirname, "..");
const markdown = new Marked();
const read = (path) => readFileSync(join(ROOT, path), "utf8");

/** All tokens of a page, including those nested in lists, quotes and tables. */
function tokensOf(path) {
  const tokens = [];
  void markdown.walkTokens(markdown.lexer(read(path)), (token) => void tokens.push(token));
  return tokens;
}

/** The rows of a page's tables whose first headings are these. A cell is given as its Markdown. */
function rowsOf(path, ...headings) {
  return tokensOf(path)
    .filter(({ type, header }) => type === "table" && headings.every((text, index) => header[index]?.text === text))
    .flatMap(({ rows }) => rows.map((cells) => cells.map(({ text }) => text)));
}

const codeIn = (cell) => [...cell.matchAll(/`([^`]+)`/g)].map(([, code]) => code);

/** Names what either side lacks. An entry that the manual has twice is surplus too. */
function assertDocumented(defined, documented) {
  const missing = defined.filter((entry) => !documented.includes(entry));
  const surplus = documented.filter((entry, index) => !defined.includes(entry) || documented.indexOf(entry) < index);
  assert.deepEqual({ missing, surplus }, { missing: [], surplus: [] });
}

test("the manual has every command of Discord's, with its required and optional options, and no other", () => {
  const usagesOf = (name, options = []) =>
    options[0]?.type === ApplicationCommandOptionType.Subcommand
      ? options.flatMap((subcommand) => usagesOf(`${name} ${subcommand.name}`, subcommand.options))
      : [[name, ...options.map((option) => (option.required ? `${option.name}:` : `[${option.name}:]`))].join(" ")];
  const defined = commandDefinitions.flatMap(({ type, name, options }) =>
    type === ApplicationCommandType.Message ? [`**${name}**`] : usagesOf(`/${name}`, options),
  );
  const documented = rowsOf("docs/reference/commands.md", "Command", "Optional").map(([command, optional]) =>
    [codeIn(command)[0] ?? command, ...codeIn(optional).map((option) => `[${option}]`)].join(" "),
  );
  assertDocumented(defined, documented);
});

/** The commands under `parent` that have no subcommands, with their flags. */
function commandsOf(parent, prefix = "") {
  return parent.commands.flatMap((command) => {
    const name = prefix + command.name();
    const flags = command.options.flatMap(({ short, long }) => (short ? [short, long] : [long]));
    return command.commands.length > 0 ? commandsOf(command, `${name} `) : [{ name, flags }];
  });
}

test("the manual has every command and flag of tiller, and no other", async (t) => {
  // The entry point builds the program and runs it at once, so the call that would run it is replaced.
  const parse = t.mock.method(Command.prototype, "parseAsync", () => {});
  await import("../src/cli/main.ts");
  const commands = commandsOf(parse.mock.calls[0].this);
  assertDocumented(
    commands.map(({ name }) => `tiller ${name}`),
    rowsOf("docs/reference/cli.md", "Command", "Arguments").flatMap(([command]) => codeIn(command)),
  );

  // A row that names no command continues the one above it.
  let names = [];
  const documented = rowsOf("docs/reference/cli.md", "Command", "Flag").flatMap(([command, flags]) => {
    if (command !== "") names = codeIn(command);
    return names.flatMap((name) => codeIn(flags).map((flag) => `${name} ${flag.split(" ")[0]}`));
  });
  assertDocumented(
    commands.flatMap(({ name, flags }) => flags.map((flag) => `${name} ${flag}`)),
    documented,
  );
});

test("the manual has every setting and project key, and no other", () => {
  const keysUnder = (heading) =>
    rowsOf("docs/reference/settings.md", heading, "Default").flatMap(([key]) => codeIn(key));
  assertDocumented(KNOWN_KEYS.settings, keysUnder("Setting"));
  assertDocumented(KNOWN_KEYS.project, keysUnder("Key"));
});

/** The anchors that GitHub gives to a page's headings. It numbers those that repeat. */
function anchorsOf(path) {
  const slugs = tokensOf(path)
    .filter(({ type }) => type === "heading")
    .map(({ tokens }) => tokens.map(({ text }) => text).join(""))
    .map((text) =>
      text
        .toLowerCase()
        .replace(/[^\p{L}\p{N} _-]/gu, "")
        .replaceAll(" ", "-"),
    );
  return slugs.map((slug, index) => {
    const earlier = slugs.slice(0, index).filter((other) => other === slug).length;
    return earlier === 0 ? slug : `${slug}-${earlier}`;
  });
}

function linksOf(path) {
  return tokensOf(path)
    .flatMap(({ type, href, raw }) => {
      if (type === "html") return [...raw.matchAll(/\b(?:src|href)="([^"]*)"/g)].map(([, address]) => address);
      return type === "link" || type === "image" ? [href] : [];
    })
    .filter((link) => !URL.canParse(link));
}

test("every relative link in the manual leads to a file, and to a heading if it names one", () => {
  const pages = globSync(["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "docs/**/*.md"], { cwd: ROOT });
  const anchors = new Map(pages.map((page) => [page, anchorsOf(page)]));
  const links = pages.flatMap((page) => linksOf(page).map((link) => ({ page, link })));
  const broken = links.filter(({ page, link }) => {
    const [file, anchor] = link.split("#").map(decodeURIComponent);
    const target = file === "" ? page : join(dirname(page), file);
    if (!existsSync(join(ROOT, target))) return true;
    return anchor !== undefined && !(anchors.get(target) ?? anchorsOf(target)).includes(anchor);
  });
  assert.ok(links.length > 100);
  assert.deepEqual(
    broken.map(({ page, link }) => `${page}: ${link}`),
    [],
  );
});
