/** Validates requests against Discord's OpenAPI file, if `TILLER_DISCORD_OPENAPI` is the path of a copy. */
import { readFile } from "node:fs/promises";

/** Returns a description of what is wrong with a request, or null if it is valid. */
export type RequestCheck = (method: string, path: string, body: unknown) => string | null;

interface Spec {
  readonly paths: Record<string, Record<string, { requestBody?: object } | undefined>>;
}

export async function loadRequestCheck(file: string): Promise<RequestCheck> {
  const { Ajv2020 } = await import("ajv/dist/2020.js");
  const spec = JSON.parse(await readFile(file, "utf8")) as Spec;
  const formats = { snowflake: /^\d{1,20}$/, nonce: /^.{0,25}$/ };
  const ajv = new Ajv2020({ strict: false, logger: false, validateSchema: false, formats }).addSchema(spec, "discord");
  // Paths with fewer parameters are tried first, so that a literal segment such as @original wins over a parameter.
  const templates = Object.keys(spec.paths)
    .sort((a, b) => a.split("{").length - b.split("{").length)
    .map((template) => ({ template, pattern: new RegExp(`^${template.replace(/\{\w+\}/g, "[^/]+")}$`) }));

  return (method, path, body) => {
    const verb = method.toLowerCase();
    const template = templates.find(({ pattern }) => pattern.test(path))?.template;
    const operation = template && spec.paths[template]?.[verb];
    if (!operation) return "the OpenAPI file has no such operation";
    if (!operation.requestBody) return body === undefined ? null : "this operation takes no body";
    const pointer = ["paths", template, verb, "requestBody", "content", "application/json", "schema"]
      .map((part) => encodeURIComponent(part.replaceAll("/", "~1")))
      .join("/");
    const validate = ajv.getSchema(`discord#/${pointer}`);
    return validate?.(body) ? null : ajv.errorsText(validate?.errors).slice(0, 500);
  };
}
