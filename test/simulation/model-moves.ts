// The people who move a thread between two machines, and the rules that a move must keep.
import { Assignments } from "../../src/edge/hub/assignments.ts";
import { ensure } from "./violation.ts";

const MOVED = /^✓ This thread is now on \W*(\w+)/;
const NOT_MOVED = /^(?:<@\d+> )?✕ Not moved: this thread stays on \W*(\w+)/;

export class ModelMoves {
  /** For each move that the Thread has ended, in order: whether it moved, and the owner after that. */
  #endings = [];
  #current = null;
  #owner = "laptop";
  /** How many entries pi has written to the thread's session files, on any machine. */
  #entryCount = 0;
  /** A run was paused for a move, and pi has read nothing since. */
  #isPaused = false;
  #violation = null;

  constructor(world) {
    this.world = world;
  }

  /** A lost home loses the thread's files, and a restored edge can name a machine that the thread has left. */
  get #isDataIntact() {
    return !this.world.wasRewound && !this.world.wasHomeLost;
  }

  get isMoving() {
    return Boolean(this.#current);
  }

  /** Uses `/move`, for the machine that the thread is not on. */
  start(person) {
    const { id } = this.world.main.machines.find((machine) => machine !== this.world.main.owner).worker;
    person.interact({ kind: "command", name: "move", options: { machine: id, machineId: id } });
  }

  /** The Thread has committed its record. The owner may change only in the step that ends a move. */
  onRecord({ move, assignment }) {
    const owner = assignment?.machineId ?? this.#owner;
    const ended = this.#current && this.#current.number !== move?.number ? this.#current : null;
    if (ended) this.#endings.push({ hasMoved: owner !== this.#owner, owner });
    if (owner !== this.#owner && owner !== ended?.target.id && this.#isDataIntact)
      this.#violation ??= `${owner} became the owner without a move`;
    [this.#current, this.#owner] = [move, owner];
  }

  onWrite(machine, { message }) {
    this.#entryCount++;
    if (message?.role === "user") this.#isPaused = false;
    if (machine !== machine.thread.owner && this.#isDataIntact)
      this.#violation ??= `pi worked on ${machine.worker.id}, which does not own the thread`;
  }

  onPaused() {
    this.#isPaused = true;
  }

  /** This holds at every moment: one machine owns the thread, only that one runs it, and it has all of the history. */
  checkOwner() {
    ensure(this.#violation === null, () => this.#violation);
    const { worker, files } = this.world.main.owner;
    const count = [...files.values()].reduce((sum, entries) => sum + entries.length, 0);
    ensure(
      count === this.#entryCount || !this.#isDataIntact,
      () => `${worker.id} owns the thread, and has ${count} of its ${this.#entryCount} entries`,
    );
  }

  /** This holds at rest, even after a restore. */
  checkPieces() {
    for (const table of ["move-pieces", "moves"])
      ensure(this.world.hub.rows(table).length === 0, () => `the Hub still has ${table}`);
  }

  /** This holds at rest. Returns how many moves ended in each way. */
  verify(shown, person) {
    const { main, hub } = this.world;
    const { machineId } = hub.call((core) => core.use(Assignments).assignmentOf(main.id)).value ?? {};
    ensure(machineId === this.#owner, () => `the Thread is on ${this.#owner}, and the Hub has it on ${machineId}`);
    const other = main.machines.find((machine) => machine !== main.owner);
    ensure(!other.hasRecord, () => `${other.worker.id} still has a copy`);
    const texts = shown.map(({ body }) => body.content);
    ensure(!texts.some((text) => text.includes("is moving this thread")), () => "a move never ended");
    const outcomes = {};
    for (const [name, pattern, hasMoved] of [
      ["Moved", MOVED, true],
      ["Not moved", NOT_MOVED, false],
    ]) {
      const said = texts.flatMap((text) => pattern.exec(text)?.[1] ?? []);
      const owners = this.#endings.flatMap((ending) => (ending.hasMoved === hasMoved ? ending.owner : []));
      ensure(String(said) === String(owners), () => `"${name}" names [${said}], and the owners were [${owners}]`);
      if (said.length > 0) outcomes[name] = said.length;
    }
    const mayRest = person.hasStopped || this.world.wasDenied || main.hasSwallowed || this.world.hasWaitedADay;
    const isOffered = shown.some(({ body }) => body.buttons?.some(({ action }) => action === "go-on"));
    ensure(!this.#isPaused || mayRest || isOffered, () => "a run was paused for a move, and never went on");
    return outcomes;
  }
}
