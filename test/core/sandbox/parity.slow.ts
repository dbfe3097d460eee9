// Everyday commands give the same exit code and the same repository in a sandboxed worktree as in a plain clone.
// Each section of the table starts from a new thread and a new clone, so it also runs alone:
//   npm test -- test/core/sandbox/parity.slow.ts --test-name-pattern="Git LFS"
import assert from "node:assert/strict";
import { lstatSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { isDeepStrictEqual } from "node:util";
import { NEEDS_SANDBOX } from "../../support/sandbox.ts";
import { useSystem } from "../../support/system.ts";
import { FIXED_DATES, makeTeamRepository } from "../../support/team-repository.ts";

/**
 * A row is `[exit code, command, a pattern for the output]`, and the pattern is optional. A function between the rows
 * is something that happens elsewhere. The rows of a section run in order, in the same folder.
 */
const TABLE = {
  "Looking around": [
    [0, "git status --short --branch", /^## tiller\/\d+$/m],
    [0, "git log --format=%s", /^Extend the guide\nStart the app$/m],
    [0, "git config user.email", /^ada@work\.example$/m],
    [0, "git branch --all", /^ {2}main$[^]*remotes\/origin\/feature/m],
    [0, "git remote", /^mirror\norigin$/m],
    [0, "git rev-parse --abbrev-ref main@{upstream} origin/HEAD", /^origin\/main\norigin\/main$/m],
    [0, "git describe", /^v1\.0-1-g/],
    [0, "git diff --stat main...origin/feature", /2 files changed/],
    [0, "git show v1.0:docs/guide.md", /^one\ntwo\nthree$/m],
    [0, "git blame docs/guide.md", /bob .* four/],
    [0, "git grep -n exports.sum", /^src\/sum\.js:1:/],
    [1, "git grep no-such-text"],
    [0, "git archive HEAD docs | tar t", /docs\/guide\.md/],
    [0, "git fsck"],
    [128, "git show no-such-branch", /unknown revision/],
  ],

  "Commits and husky's hooks": [
    [0, "echo new > new.txt && git add new.txt"],
    [0, "git commit -m 'Add a file' && cat hooks.log", /^pre-commit\ncommit-msg$/m],
    [0, "git log -1 --format='%an <%ae>'", /^Ada Worker <ada@work\.example>/],
    [1, "git commit -m Nothing", /nothing to commit/],
    [1, "echo FORBIDDEN >> new.txt && git commit -am 'Add a word'", /pre-commit: remove the forbidden word/],
    [0, "git commit --no-verify -am 'Add a word'"],
    [1, "echo more >> README.md && git commit -am WIP", /commit-msg: finish the work first/],
    [0, "git commit -a --amend --no-edit"],
    [0, "git reset --soft HEAD~1"],
    [0, "git restore --staged new.txt && git restore new.txt"],
    [0, "git mv docs/guide.md docs/manual.md && git rm -q src/hello.c"],
    [0, "chmod +x src/check.js && ln -s README.md link && echo x > 'naïve name.txt' && git add -A"],
    [0, "git commit --signoff -m 'Move things'"],
    [0, "echo five >> docs/manual.md && printf 'y\\n' | git add --patch"],
    [0, "git reset --hard HEAD~1"],
    [0, "git revert --no-edit HEAD"],
    [0, "git notes add -m Reviewed && git notes show", /^Reviewed/],
    [0, "git tag light && git tag -am 'Version 1.1' v1.1"],
    [0, "git tag -d light v1.0"],
    [0, "git config alias.last 'log -1 --format=%s' && git last", /^Revert "Add a file"/],
    [0, "echo scratch.txt >> $(git rev-parse --git-path info/exclude) && touch scratch.txt"],
    [1, "echo 'exit 1' >> .husky/pre-commit && git commit -am 'Refuse everything'", /pre-commit script failed/],
  ],

  "Stashes and cleaning": [
    [0, "echo edit >> README.md && git stash"],
    [0, "echo edit >> docs/guide.md && mkdir new && echo new > new/file.txt && git stash -u"],
    [0, "git stash list", /stash@\{1\}/],
    [0, "git stash pop"],
    [0, "git stash apply && git stash drop"],
    [0, "echo ' ' >> .mcp.json && git stash push -m Servers .mcp.json"],
    [0, "git clean -fd", /^Removing new\/\s*$/],
    [0, "git checkout -- ."],
    [0, "git stash branch servers"],
    [1, "git stash pop", /No stash entries/],
    [0, "git clean -fdx", /Removing node_modules/],
  ],

  "Branches and history": [
    [0, "git checkout feature && git rev-parse --abbrev-ref @{upstream}", /^origin\/feature$/m],
    [0, "git checkout tooling && cat .mcp.json", /"version": 2/],
    [0, "git switch main"],
    [0, "git switch -c topic origin/main", /set up to track/],
    [0, "git branch -m topic renamed"],
    [0, "git branch -D tooling"],
    [0, "git merge --no-ff --no-edit origin/tooling"],
    [0, "git cherry-pick feature"],
    [0, "git switch -c left main && echo left >> docs/guide.md && git commit -am Left"],
    [0, "git switch -c right main && echo right >> docs/guide.md && git commit -am Right"],
    [1, "git merge left", /CONFLICT/],
    [0, "git merge --abort"],
    [1, "git rebase left", /CONFLICT/],
    [0, "git checkout --theirs docs/guide.md && git add -u && GIT_EDITOR=true git rebase --continue"],
    [0, "echo again >> docs/guide.md && git commit -a --fixup HEAD"],
    [0, "GIT_SEQUENCE_EDITOR=true git rebase -i --autosquash main"],
    [0, "echo edit >> README.md && git rebase --autostash origin/tooling", /Applied autostash/],
    [0, "git diff > readme.patch && git apply -R readme.patch && rm readme.patch"],
    [0, "git format-patch -1 --stdout feature | git am"],
    [0, "git bisect start HEAD v1.0 && git bisect run sh -c '! grep -q right docs/guide.md'", /first bad[^]*Right/],
    [0, "git bisect reset"],
    [0, "git switch --detach v1.0"],
    [0, "git switch - && git reflog -1", /checkout: moving from \w+ to right/],
    [0, "git switch main && git merge --squash left && git commit -m Squashed"],
  ],

  "Worktrees and maintenance": [
    [0, "git worktree add out/second -b second && git -C out/second status --short --branch", /^## second$/m],
    [0, "git -C out/second commit --allow-empty -m Elsewhere"],
    // git-lfs writes its hooks into each new worktree, which leaves untracked files there.
    [0, "git worktree remove --force out/second && git worktree prune"],
    [0, 'other=$(mktemp -d) && git worktree add --detach "$other" v1.0 && git worktree remove -f "$other"'],
    [0, "git sparse-checkout set src && test ! -e docs"],
    [0, "git sparse-checkout disable"],
    [0, "git pack-refs --all"],
    [0, "git gc --prune=now"],
    [0, "git repack -ad && git fsck"],
    [0, "git maintenance run --task=commit-graph"],
    [0, "git bundle create out/all.bundle second && git bundle verify out/all.bundle && rm out/all.bundle"],
    [0, "git init out/inner && git -C out/inner config a.b c && git remote add inner out/inner && git fetch inner"],
    [0, "git remote rename inner other && git remote remove other"],
    [0, "git clone --no-checkout . out/copy && git -C out/copy log -1 --format=%s", /^Extend the guide$/m],
  ],

  Builds: [
    [0, "rm -r node_modules .husky/_ && npm ci && git config core.hooksPath", /^\.husky\/_$/m],
    [0, "npm test", /sum works/],
    [0, "npm run build"],
    [1, "npm run no-such-script", /Missing script/],
    [0, "mkdir tiny && cd tiny && npm init -y && cd .. && npm install ./tiny"],
    [0, "git add -A && git commit -m 'Add a package' && npm version patch", /^v1\.0\.1$/m],
    [0, "npx husky"],
    [1, "echo 'exports.sum = () => 0;' > src/sum.js && npm test", /AssertionError/],
    [0, "make"],
    [0, "make hello", /^hello from C$/m],
    [2, "make no-such-target"],
    [0, "make clean"],
    [0, "mkdir -p ~/.cache/tool ~/.config/tool && echo kept > ~/.cache/tool/data && touch ~/.config/tool/settings"],
    [0, "cat ~/.cache/tool/data", /^kept/],
    [0, "git config --global alias.short 'status --short' && git short", /M src\/sum\.js/],
    [0, 'file=$(mktemp) && tar cf "$file" docs && rm -r docs && tar xf "$file"'],
  ],

  "SSH signatures": signatureRows("ssh", /Good "git" signature for ada@work\.example/),
  "GPG signatures": signatureRows("gpg", /Good signature from "Ada Worker/),
  "A private remote over http": remoteRows("origin", 1),
  "A private remote over ssh": remoteRows("mirror", 2),

  "Git LFS": [
    [0, "cat assets/logo.bin && git lfs ls-files", /^the logo\n\w+ \* assets\/logo\.bin/],
    [0, "echo 'an icon' > assets/icon.bin && git add assets && git commit -m 'Add an icon'"],
    [0, "git show HEAD:assets/icon.bin", /^oid sha256:/m],
    [0, "git lfs track '*.psd' && echo layers > art.psd && git add -A && git commit -m 'Add art' && git lfs status"],
    [0, "rm assets/icon.bin && git checkout assets/icon.bin && cat assets/icon.bin", /^an icon$/m],
    [0, "git checkout --track origin/feature && cat assets/banner.bin && git checkout -", /^the banner$/m],
    colleaguePushes({ "assets/photo.bin": "a photo\n" }),
    [0, "git pull --no-rebase --no-edit origin main && cat assets/photo.bin", /^a photo$/m],
    colleaguePushes({ "assets/film.bin": "a film\n" }),
    [0, "GIT_LFS_SKIP_SMUDGE=1 git pull --no-rebase --no-edit origin main && cat assets/film.bin", /^oid sha256:/m],
    [0, "git lfs pull && cat assets/film.bin", /^a film$/m],
    colleaguePushes({ "assets/song.bin": "a song\n" }),
    [0, "git fetch mirror && git lfs fetch mirror mirror/main"],
    [0, "GIT_LFS_SKIP_SMUDGE=1 git merge --no-edit mirror/main && git lfs checkout && cat assets/song.bin", /a song$/m],
    [0, "git lfs fsck", /fsck OK/],
  ],

  "A private submodule": [
    [0, "git submodule status && cat lib/lib.txt", /^ \w+ lib.*\nversion 1/],
    [0, "git commit --allow-empty -m 'Start the work'"],
    [0, "git submodule deinit lib"],
    [0, "git submodule update --init --recursive && cat lib/lib.txt", /^version 1$/m],
    async () => {
      await libraryPushes("version 2\n");
      await team.colleague.sh("git submodule update --remote; git commit -am 'Update the library'; git push");
    },
    [0, "git pull --no-rebase --no-edit origin main && git status --short", /^ M lib$/m],
    [0, "git submodule update && cat lib/lib.txt", /^version 2$/m],
    () => libraryPushes("version 3\n"),
    [0, "git submodule update --remote && cat lib/lib.txt", /^version 3$/m],
    [0, "git submodule sync && git submodule foreach git fetch"],
    [0, "echo mine >> lib/lib.txt && git -C lib commit -am 'Patch the library' && git commit -am 'Use the patch'"],
    [0, "git checkout --recurse-submodules v1.0 && cat lib/lib.txt", /^version 1$/m],
    [0, "git rm lib"],
  ],
};

function signatureRows(kind, good) {
  return Object.assign(
    [
      [0, "echo signed > signed.txt && git add -A && git commit -m Signed && git cat-file commit HEAD", /^gpgsig /m],
      [0, "git verify-commit HEAD", good],
      [0, "git log -1 --format=%G?", /^G$/m],
      [0, "git tag -sm 'Version 1.2' v1.2"],
      [0, "git tag --verify v1.2", good],
      [0, "git rebase origin/tooling && git verify-commit HEAD", good],
      [0, "git merge --no-ff --no-edit v1.2 && git log -1 --show-signature", good],
      [1, "git commit --no-gpg-sign --allow-empty -m Unsigned && git verify-commit HEAD", /\] Unsigned/],
    ],
    { signing: kind },
  );
}

/** The sections share the remote repository, so `round` gives each its own names for what the colleague pushes. */
function remoteRows(remote, round) {
  return [
    [0, `echo mine > mine.txt && git add -A && git commit -m 'My work' && git fetch ${remote}`],
    colleaguePushes({ [`first-${round}.txt`]: "first\n" }),
    [0, `git ls-remote ${remote}`, /refs\/heads\/feature[^]*refs\/pull\/1\/head[^]*refs\/tags\/v1\.0/],
    [0, `git fetch ${remote} && git log -1 --format=%s ${remote}/main`, new RegExp(`^Add first-${round}`, "m")],
    [0, `git merge --no-edit ${remote}/main`, /Merge made/],
    colleaguePushes({ [`second-${round}.txt`]: "second\n" }),
    [0, `git pull --rebase ${remote} main`, /Successfully rebased/],
    [0, `git fetch ${remote} main:main`],
    colleaguePushes({ [`third-${round}.txt`]: "third\n" }),
    [128, `git pull --ff-only ${remote} main`, /Not possible to fast-forward/],
    [0, `git switch main && git branch -u ${remote}/main && git pull && git switch -`, /Fast-forward/],
    [0, `git fetch ${remote} refs/pull/1/head:pull-1 && git show pull-1:proposal.txt`, /^proposal$/m],
    () => team.colleague.sh(`git tag v2.${round}; git push origin v2.${round} main:brief-${round}`),
    [0, `git fetch --tags ${remote}`, new RegExp(`brief-${round}[^]*new tag.* v2\\.${round}`)],
    () => team.colleague.sh(`git push origin :brief-${round}`),
    [0, `git fetch --prune ${remote}`, new RegExp(`deleted.* ${remote}/brief-${round}`)],
    [0, `git remote show ${remote}`, /HEAD branch: main/],
    [128, `git fetch ${remote} no-such-branch`, /couldn't find remote ref/],
    [0, "git fetch --all"],
    [0, `git fetch --depth=1 ${remote} main && git fetch --unshallow ${remote}`],
  ];
}

function colleaguePushes(files) {
  return async () => {
    await team.colleague.commit(files, `Add ${Object.keys(files).join(", ")}`);
    await team.colleague.git("push");
  };
}

async function libraryPushes(text) {
  await team.library.commit({ "lib.txt": text });
  await team.library.git("push");
}

let team;
after(() => team?.stop());
const system = await useSystem({
  withHooks: false,
  async prepare(harness) {
    if (!NEEDS_SANDBOX.skip) team = await makeTeamRepository(harness);
  },
  projectsIn: () => [{ folder: team?.project.folder, worktree: true, sandbox: { hosts: [], write: [] } }],
});

/** Opens a thread, and returns its folder and a function that has pi run a script there. */
async function openThread() {
  const thread = await system.newChannel().open("start");
  await thread.waitForIdle(/^Read: start/);
  async function attempt(script) {
    const command = `(${script}) 2>&1; echo "[exit code $?]"`;
    const replies = [{ tools: [{ name: "bash", args: { command } }] }, { text: "Output: done" }];
    system.script = () => replies.shift();
    await thread.ask("run the next command");
    const { text } = system.requests.at(-1).messages.findLast(({ role }) => role !== "user");
    const [mark, exitCode] = /\[exit code (\d+)\]/.exec(text) ?? assert.fail(`The command did not run: ${text}`);
    return { exitCode: Number(exitCode), output: text.replace(mark, "") };
  }
  return { branch: `tiller/${thread.id}`, folder: (await attempt("pwd")).output.split("\n")[0], attempt };
}

/** Every path under the folder, ignored ones too, with its content. git's own folders are left out. */
function readFiles(folder, prefix = "") {
  const names = readdirSync(join(folder, prefix)).filter((name) => name !== ".git");
  return names.flatMap((name) => {
    const path = join(prefix, name);
    const full = join(folder, path);
    const stats = lstatSync(full);
    if (stats.isDirectory()) return [[path, "a folder"], ...readFiles(folder, path)];
    if (stats.isSymbolicLink()) return [[path, `a link to ${readlinkSync(full)}`]];
    return [[path, `${stats.mode & 0o100 ? "executable: " : ""}${readFileSync(full, "latin1")}`]];
  });
}

const DESCRIBE_REPOSITORY = `
  export GIT_OPTIONAL_LOCKS=0
  git rev-parse HEAD --symbolic-full-name HEAD
  git for-each-ref --format='%(refname) %(objectname) %(upstream)' refs/heads refs/tags refs/notes
  git stash list --format='stash %H %gs'
  git ls-files --stage -t
  git status --porcelain=v2 --untracked-files=all`;

/** Returns the parts of the two repositories that differ, as one object for each. */
async function compare(...folders) {
  const states = await Promise.all(
    folders.map(async (folder) => {
      const lines = (await team.at(folder).sh(DESCRIBE_REPOSITORY)).split("\n");
      return new Map([...lines.map((line) => [`git: ${line}`, true]), ...readFiles(folder)]);
    }),
  );
  const differs = ([key, value]) => states.some((state) => state.get(key) !== value);
  return states.map((state) => Object.fromEntries([...state].filter(differs)));
}

const DATES = Object.entries(FIXED_DATES).map(([name, value]) => `export ${name}=${value};`);

for (const [index, [title, rows]] of Object.entries(TABLE).entries()) {
  test(title, NEEDS_SANDBOX, async (t) => {
    team.signWith(rows.signing);
    // After an earlier section's pushes, this makes the user's checkout the same as a new clone again.
    await team.project.sh("git fetch --prune --tags; git merge --ff-only; git submodule update");
    const inside = await openThread();
    const plain = await team.clone(`plain-${index}`);
    await plain.git("switch", "-c", inside.branch);
    let differences = await compare(inside.folder, plain.folder);
    assert.deepEqual(...differences);

    for (const row of rows) {
      if (typeof row === "function") {
        await row();
        continue;
      }
      const [exitCode, command, pattern = /^/] = row;
      const skip = !isDeepStrictEqual(...differences) && "An earlier command left the repositories different.";
      await t.test(command, { skip }, async () => {
        const script = [...DATES, command].join(" ");
        // The sandbox goes first, so that it cannot depend on something that the plain clone's command left in the home.
        const results = { "the sandbox": await inside.attempt(script), "the plain clone": await plain.attempt(script) };
        differences = await compare(inside.folder, plain.folder);
        for (const [place, result] of Object.entries(results).toReversed()) {
          const report = `In ${place}, the exit code was ${result.exitCode}, and the output:\n${result.output}`;
          assert.equal(result.exitCode, exitCode, report);
          assert.match(result.output, pattern, report);
        }
        assert.deepEqual(...differences);
      });
    }
  });
}
