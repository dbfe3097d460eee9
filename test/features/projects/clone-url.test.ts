import assert from "node:assert/strict";
import { test } from "node:test";
import { parseCloneUrl } from "../../../src/features/projects/worker/clone.ts";

test("https and ssh addresses are accepted as people paste them", () => {
  for (const [typed, url = typed] of [
    ["https://example.com/acme/shop.git"],
    ["https://example.com/acme/shop/"],
    ["https://alice@example.com:8443/acme/shop"],
    ["ssh://git@example.com:2222/acme/shop.git"],
    ["git@example.com:acme/shop.git"],
    ["work:shop"],
    [" <https://example.com/acme/shop> ", "https://example.com/acme/shop"],
    ["git clone git@example.com:acme/shop.git", "git@example.com:acme/shop.git"],
    ["HTTPS://Example.com/acme/shop?tab=readme#top", "https://example.com/acme/shop"],
  ])
    assert.deepEqual(parseCloneUrl(typed), { url, name: "shop" }, typed);
});

test("every other transport, and anything that git or ssh could read as an option, is refused", () => {
  for (const typed of [
    ["", "shop", "/srv/shop", "../shop", "example.com/acme/shop", "https://example.com", "https://example.com/a b"],
    ["http://example.com/shop", "git://example.com/shop", "file:///srv/shop", "file:/srv/shop", "ext::true", "fd::3"],
    ["--upload-pack=true", "-u:shop", "ssh://-oOption/shop", "ssh://-x@example.com/shop", "git@example.com:-shop"],
    ["https://example.com/shop\n--bare", "git clone --bare https://example.com/shop"],
  ].flat())
    assert.throws(() => parseCloneUrl(typed), /^Error: Only https and ssh/, typed);
});

test("an address with a password or a token is refused without being quoted", () => {
  for (const typed of [
    "https://alice:hunter2@example.com/shop",
    "https://:hunter2@example.com/shop",
    "https://ghp_hunter2@example.com/shop",
    "ssh://alice:hunter2@example.com/shop",
    "alice:hunter2@example.com:shop",
  ])
    assert.throws(
      () => parseCloneUrl(typed),
      ({ message }) => /contains a password/.test(message) && !message.includes("hunter2"),
      typed,
    );
});
