/** Finds the TCP addresses on which processes listen. */
import { execFile } from "node:child_process";
import { readdir, readFile, readlink } from "node:fs/promises";
import { SocketAddress } from "node:net";
import { endianness } from "node:os";
import { promisify } from "node:util";

export interface Listener {
  readonly pid: number;
  /** The IP address that it is bound to. `0.0.0.0` and `::` stand for all. */
  readonly host: string;
  readonly port: number;
}

/** The lowest port comes first. */
export async function listenersOf(processes: readonly { readonly pid: number }[]): Promise<Listener[]> {
  const find = process.platform === "linux" ? findInProc : findWithLsof;
  return (await Promise.all(processes.map(({ pid }) => find(pid)))).flat().sort((a, b) => a.port - b.port);
}

async function findInProc(pid: number): Promise<Listener[]> {
  const descriptors = await readdir(`/proc/${pid}/fd`).catch(() => []);
  const targets = await Promise.all(descriptors.map((fd) => readlink(`/proc/${pid}/fd/${fd}`).catch(() => "")));
  if (!targets.some((target) => target.startsWith("socket:"))) return [];
  const tables = ["tcp", "tcp6"].map((name) => readFile(`/proc/${pid}/net/${name}`, "utf8").catch(() => ""));
  // Each row has the local address and port in hexadecimal, the state, of which 0A is listening, and the socket's inode.
  const rows = (await Promise.all(tables)).join("").matchAll(/^ *\d+: (\w+):(\w+) \S+ 0A(?: +\S+){5} +(\d+)/gm);
  return [...rows]
    .filter(([, , , inode]) => targets.includes(`socket:[${inode}]`))
    .map(([, address = "", port = ""]) => ({ pid, host: decodeAddress(address), port: parseInt(port, 16) }));
}

/** Linux prints an address as 32-bit words in the machine's byte order. */
function decodeAddress(hex: string): string {
  const bytes = Buffer.from(hex, "hex");
  if (endianness() === "LE") bytes.swap32();
  if (bytes.length === 4) return bytes.join(".");
  return new SocketAddress({ address: bytes.toString("hex").replace(/.{4}(?!$)/g, "$&:"), family: "ipv6" }).address;
}

async function findWithLsof(pid: number): Promise<Listener[]> {
  const listing = promisify(execFile)("lsof", ["-a", "-p", String(pid), "-iTCP", "-sTCP:LISTEN", "-nP", "-Ftn"]);
  return parseLsof(pid, (await listing.catch(() => ({ stdout: "" }))).stdout);
}

/** Each socket has a line for its type and one for its name, such as `tIPv6` and `n[::1]:3000`. */
export function parseLsof(pid: number, listing: string): Listener[] {
  return [...listing.matchAll(/^tIPv([46])\nn\[?(.*?)\]?:(\d+)$/gm)].map(([, version, host = "", port]) => ({
    pid,
    host: host !== "*" ? host : version === "4" ? "0.0.0.0" : "::",
    port: Number(port),
  }));
}
