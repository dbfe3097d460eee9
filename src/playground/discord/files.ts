/** Simulates Discord's attachment host, whose links are signed and expire. */
import { createHmac } from "node:crypto";
import { Hono } from "hono";
import type { Attachment, World } from "./world.ts";

function signature(world: World, id: string, expiry: string): string {
  return createHmac("sha256", world.botToken).update(`${id} ${expiry}`).digest("hex");
}

export function attachmentUrl(world: World, { id, name }: Attachment): string {
  const expiry = Math.floor((Date.now() + world.linkLifeMs) / 1000).toString(16);
  return `${world.fileHost}/attachments/${id}/${encodeURIComponent(name)}?ex=${expiry}&hm=${signature(world, id, expiry)}`;
}

export function fileRoutes(world: World): Hono {
  return new Hono().get("/attachments/:id/*", (c) => {
    const { ex: expiry = "", hm } = c.req.query();
    const file = world.attachments.get(c.req.param("id"));
    const isValid = file && hm === signature(world, file.id, expiry) && Number.parseInt(expiry, 16) * 1000 > Date.now();
    if (!isValid) return c.text("This content is no longer available.", 404);
    return c.body(new Uint8Array(file.bytes), 200, {
      "content-type": "application/octet-stream",
      "content-disposition": "attachment",
    });
  });
}
