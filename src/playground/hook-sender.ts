/** Plays the forge for the playground's hooks: it sends the newest one a signed event, as GitHub does when CI fails. */
import { createHmac, randomUUID } from "node:crypto";
import { MessageFlags } from "discord-api-types/v10";
import type { World } from "./discord/world.ts";
import { SAMPLE_REPOSITORY } from "./view.ts";

const SHOWN_HOOK = /^URL: `.*(\/hooks\/[\da-f]+)`\nSecret: `([\da-f]+)`$/m;

export class HookSender {
  readonly #world: World;
  readonly #edgeUrl: string;
  #hook: { readonly messageId: bigint; readonly path: string; readonly secret: string } | null = null;
  #runs = 0;

  constructor(world: World, edgeUrl: string) {
    this.#world = world;
    this.#edgeUrl = edgeUrl;
  }

  /** Whether the user has been shown a hook's URL and secret. They are remembered if that message is dismissed. */
  findHook(): boolean {
    for (const { messages } of this.#world.channels.values()) {
      for (const { id, flags, content } of messages) {
        const [, path, secret] = (flags & MessageFlags.Ephemeral && SHOWN_HOOK.exec(content)) || [];
        if (path && secret && BigInt(id) > (this.#hook?.messageId ?? 0n))
          this.#hook = { messageId: BigInt(id), path, secret };
      }
    }
    return this.#hook !== null;
  }

  /** Throws the edge's answer unless the delivery was stored. */
  async deliver(): Promise<void> {
    const hook = this.findHook() && this.#hook;
    if (!hook) throw new Error("There is no hook yet: use /hook add first.");
    const body = JSON.stringify({
      action: "completed",
      workflow_run: { id: ++this.#runs, name: "test", conclusion: "failure" },
      repository: { full_name: SAMPLE_REPOSITORY },
    });
    const headers = {
      "x-github-event": "workflow_run",
      "x-github-delivery": randomUUID(),
      "x-hub-signature-256": `sha256=${createHmac("sha256", hook.secret).update(body).digest("hex")}`,
    };
    const response = await fetch(`${this.#edgeUrl}${hook.path}`, { method: "POST", headers, body }).catch(() => {
      throw new Error("The edge did not answer, so the delivery was not stored: send it again.");
    });
    const { error = "Its filter does not take workflow_run.failure." } = (await response.json()) as { error?: string };
    if (response.status !== 202) throw new Error(`The hook answered ${response.status}. ${error}`);
  }
}
