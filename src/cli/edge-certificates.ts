/**
 * Gives workerd the certificates to trust. By itself it looks in a few fixed places, which NixOS and many containers do
 * not have, while Node brings its own.
 */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { getCACertificates } from "node:tls";
import { writeFileAtomic } from "../host/atomic-file.ts";
import type { Home } from "../host/home.ts";

/** Where systems keep their own, with those that an administrator has added. */
const SYSTEM_FILES = ["/etc/ssl/cert.pem", "/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt"];

/** Returns the variables for workerd's environment. */
export function writeEdgeCertificates(home: Home): Record<string, string> {
  const { SSL_CERT_FILE, NIX_SSL_CERT_FILE } = process.env;
  const system = [SSL_CERT_FILE, NIX_SSL_CERT_FILE, ...SYSTEM_FILES].map(certificatesIn).find(Boolean);
  const file = join(home.root, "running", "certificates.pem");
  writeFileAtomic(file, `${[...getCACertificates("default"), ...(system ?? [])].join("\n")}\n`);
  return { SSL_CERT_FILE: file };
}

function certificatesIn(file: string | undefined): string[] | null {
  try {
    return file ? readFileSync(file, "utf8").match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) : null;
  } catch {
    return null;
  }
}
