// The linter's rules. They include the layers of docs/internals/architecture.md, as what each folder may not import.
import { readdirSync } from "node:fs";
import { defineConfig, type OxlintOverride } from "oxlint";

const NODE = ["node:*"];
const CLOUDFLARE = ["cloudflare:*"];
const DISCORD = ["discord-*", "discord-*/**", "@discordjs/*"];
const PI = ["@earendil-works/*"];

/** Each name is a folder, or the one file that a small feature has in its place. */
function folders(...names: readonly string[]): string[] {
  return names.flatMap((name) => [`**/${name}/**`, `**/${name}.ts`]);
}

/** For a file, the last matching entry applies. A pattern that starts with "!" is an exception. */
function forbid(files: string, ...patterns: readonly (readonly string[])[]): OxlintOverride {
  return { files: [files], rules: { "no-restricted-imports": ["error", { patterns: patterns.flat() }] } };
}

const FEATURES = ["**/features/**"];
const NOT_ON_EDGE = [...NODE, ...PI, ...folders("worker", "host", "cli", "playground")];
const NOT_IN_WORKER = [...DISCORD, ...folders("edge", "cli", "playground")];
const NOT_IN_CLI = [...PI, ...folders("edge", "playground"), "!**/edge/cli.ts"];

/** A folder of the edge may import only those before it. The first three decide without knowing Discord. */
const EDGE_LAYERS = ["runtime", "conversation", "hub", "discord", "routes", "objects"];

const edgeLayers = EDGE_LAYERS.map((layer, at) =>
  forbid(
    `src/edge/${layer}/**`,
    NOT_ON_EDGE,
    FEATURES,
    ["**/../index.ts", ...EDGE_LAYERS.slice(at + 1).map((later) => `**/${later}/**`)],
    layer === "objects" ? [] : CLOUDFLARE,
    at < EDGE_LAYERS.indexOf("discord") ? DISCORD : [],
  ),
);

/** The folders that load pi. */
const WITH_PI = [...PI, "**/{pi,extensions,tools}/**"];
const ABOVE_SESSION = [...WITH_PI, "**/{supervisor,feature-api,workspace}/**"];

const workerLayers = Object.entries({
  "{git,secrets}": [...ABOVE_SESSION, "**/{session,sandbox}/**"],
  sandbox: [...ABOVE_SESSION, "**/session/**"],
  session: ABOVE_SESSION,
  workspace: [...WITH_PI, "**/supervisor/**"],
  supervisor: WITH_PI,
  "feature-api": [],
  "{pi,extensions,tools}": ["**/supervisor/**"],
}).map(([folder, above]) =>
  forbid(`src/worker/${folder}/**`, NOT_IN_WORKER, FEATURES, above, ["../{main,start,*-main}.ts"]),
);

const featureNames = readdirSync(new URL("src/features", import.meta.url)).filter((name) => !name.includes("."));

/** A feature uses another only through that one's contract, or its `api.ts` for the same runtime. */
const featureLayers = featureNames.flatMap((name) => {
  const others = featureNames.filter((other) => other !== name);
  const rulesFor = (files: string, runtime: string, patterns: readonly string[]): OxlintOverride =>
    forbid(
      `src/features/${name}/${files}`,
      others.flatMap((other) => [`**/../${other}/**`, `!**/${other}/contract.ts`, `!**/${other}/${runtime}/api.ts`]),
      ["**/../{edge,session,supervisor,cli}.ts", "!../supervisor.ts"],
      patterns,
    );
  return [
    // Code that is in none of the runtimes' folders is shared by them.
    rulesFor("**", "none", [...NOT_ON_EDGE, ...NOT_IN_WORKER, ...CLOUDFLARE]),
    rulesFor("{edge.ts,edge/**}", "edge", [...NOT_ON_EDGE, ...CLOUDFLARE, "**/objects/**"]),
    rulesFor("{worker.ts,worker/**}", "worker", NOT_IN_WORKER),
    rulesFor("{supervisor.ts,worker/supervisor.ts}", "worker", [...NOT_IN_WORKER, ...WITH_PI]),
    rulesFor("{cli.ts,cli/**}", "cli", NOT_IN_CLI),
  ];
});

export default defineConfig({
  plugins: ["typescript", "unicorn", "oxc", "import"],
  categories: { correctness: "error" },
  rules: {
    eqeqeq: "error",
    "prefer-const": "error",
    "no-shadow": "error",
    "import/no-cycle": ["error", { ignoreTypes: false }],
    "import/no-duplicates": "error",
    "typescript/switch-exhaustiveness-check": ["error", { considerDefaultExhaustiveForUnions: true }],
  },
  overrides: [
    {
      files: ["bench/**/*.ts", "src/**/*.{ts,tsx}"],
      rules: {
        "typescript/explicit-function-return-type": ["error", { allowExpressions: true }],
        "typescript/no-explicit-any": "error",
        "typescript/no-non-null-assertion": "error",
        "typescript/no-misused-promises": "error",
      },
    },
    // The types of discord-interactions refer to Node's, so the type check accepts globals that workerd lacks.
    {
      files: ["src/edge/**", "src/features/*/{edge.ts,edge/**}"],
      rules: { "no-restricted-globals": ["error", "Buffer", "process", "global", "require", "setImmediate"] },
    },
    forbid("src/protocol/**", ["../**"], NODE, CLOUDFLARE, PI, DISCORD),
    forbid("src/host/**", NOT_IN_WORKER, FEATURES, PI, folders("worker")),
    // Only a runtime's entry points import its list of features.
    forbid("src/edge/*.ts", NOT_ON_EDGE, FEATURES, ["!**/features/edge.ts"]),
    ...edgeLayers,
    forbid("src/worker/*.ts", NOT_IN_WORKER, FEATURES),
    forbid("src/worker/main.ts", NOT_IN_WORKER, WITH_PI, FEATURES, ["!**/features/supervisor.ts"]),
    forbid("src/worker/{session,terminal}-main.ts", NOT_IN_WORKER, FEATURES, ["!**/features/session.ts"]),
    ...workerLayers,
    forbid("src/cli/**", NOT_IN_CLI, FEATURES),
    forbid("src/cli/main.ts", PI, folders("edge"), FEATURES, ["!**/features/cli.ts"]),
    forbid("src/playground/**", PI, ["**/edge/**"], FEATURES),
    forbid("src/playground/probe.ts", ["**/edge/**"], FEATURES),
    ...featureLayers,
    {
      files: ["test/**"],
      // Tests are not type-checked, so nothing else would notice a missing import.
      env: { node: true, es2026: true },
      globals: { document: "readonly", window: "readonly" },
      rules: {
        "no-undef": "error",
        "typescript/no-floating-promises": "off",
        "typescript/unbound-method": "off",
        "typescript/await-thenable": "off",
        "typescript/no-unsafe-unary-minus": "off",
        "typescript/no-base-to-string": "off",
        "typescript/no-misused-spread": "off",
        "typescript/restrict-template-expressions": "off",
        "typescript/require-array-sort-compare": "off",
      },
    },
  ],
});
