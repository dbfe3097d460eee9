/** Which project a channel's new threads go to: the one that it is pinned to, or else the one that was last named there. */
import * as v from "valibot";
import { admits, type PlacementRequest, type Target, targetSchema } from "../conversation/placement.ts";
import type { Table } from "../runtime/ledger.ts";
import { Machines, type MachineStatus } from "./machines.ts";
import { type HubContext, HubPart } from "./part.ts";

/** Who opens a thread, and in which channel. */
type Opener = Omit<PlacementRequest, "target">;

const pinSchema = v.object({ channelId: v.string(), target: targetSchema });
type Pin = v.InferOutput<typeof pinSchema>;

export class ChannelProjects extends HubPart {
  static readonly id = "channel-projects";
  readonly #machines: Machines;
  readonly #pins: Table<Pin>;
  readonly #lastNamed: Table<Target>;

  constructor(hub: HubContext) {
    super();
    this.#machines = hub.use(Machines);
    this.#pins = hub.engine.ledger.table("channel-pins", pinSchema);
    this.#lastNamed = hub.engine.ledger.table("channel-defaults", targetSchema);
  }

  pin(channelId: string, target: Target): void {
    this.#pins.put(channelId, { channelId, target });
  }

  /** Returns what the channel was pinned to. That stays its default until another project is named there. */
  unpin(channelId: string): Target | null {
    const target = this.pinOf(channelId);
    if (!target) return null;
    this.#pins.delete(channelId);
    this.#lastNamed.put(channelId, target);
    return target;
  }

  pinOf(channelId: string | null): Target | null {
    return (channelId !== null && this.#pins.get(channelId)?.target) || null;
  }

  listPins(): Pin[] {
    return this.#pins.all();
  }

  /** A thread in the channel has named its project. */
  remember(channelId: string, target: Target): void {
    this.#lastNamed.put(channelId, target);
  }

  /**
   * A pin holds even if its machine no longer serves the project, or does not admit the author. The message then fails
   * with that cause, which is better than work in a project that nobody chose.
   */
  defaultFor({ authorId, parentId }: Opener): Target | null {
    const pinned = this.pinOf(parentId);
    if (pinned && this.#machines.find(pinned.machineId)) return pinned;
    const last = parentId === null ? undefined : this.#lastNamed.get(parentId);
    const machine = last && this.#machines.find(last.machineId);
    return last && machine && admits(machine, authorId) && machine.projects.includes(last.project ?? "") ? last : null;
  }

  /** Whether the channel is not pinned, and the author can use more than one project. */
  hasAlternatives({ authorId, parentId }: Opener): boolean {
    return (
      parentId !== null &&
      !this.pinOf(parentId) &&
      this.#usableBy(authorId).flatMap(({ projects }) => projects).length > 1
    );
  }

  /** The project whose name the text starts with. Of two with that name, it is the one on the channel's usual machine. */
  findNamed(text: string, opener: Opener): Target | null {
    const named = findNamedProjects(text, this.#usableBy(opener.authorId));
    const usual = this.defaultFor(opener);
    return named.find(({ machineId }) => machineId === usual?.machineId) ?? named[0] ?? null;
  }

  #usableBy(userId: string): MachineStatus[] {
    return this.#machines.list().filter((machine) => admits(machine, userId));
  }
}

/** What a text starts with, if a colon follows that is not part of an address, a time, a path or a `::`. */
export function findLabel(text: string): string | null {
  const [, label] = /^([^\n:：]{1,110})[:：](?![/\\:\d])/.exec(text) ?? [];
  return label ?? null;
}

/**
 * The projects that a text names by starting with `NAME:` or `NAME@MACHINE:`. Only a whole name counts, so "note:" and
 * "fix:" do not name the projects notes and fixtures.
 */
export function findNamedProjects(
  text: string,
  machines: readonly Pick<MachineStatus, "id" | "name" | "projects">[],
): Target[] {
  const simplify = (name: string): string =>
    name
      .normalize()
      .toLowerCase()
      .replace(/^[\s*_`]+|[\s*_`]+$/g, "");
  const label = findLabel(text);
  if (label === null) return [];
  return machines.flatMap(({ id: machineId, name, projects }) =>
    projects
      .filter((project) => [project, `${project}@${name}`].map(simplify).includes(simplify(label)))
      .map((project) => ({ machineId, project })),
  );
}
