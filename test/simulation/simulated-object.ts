class Crash extends Error {}

/** A model of a Durable Object. Its storage and its alarm outlast its memory, and it can crash at any commit. */
export class SimulatedObject {
  core = null;
  /** It grows with each crash. A callback from an earlier generation is never called. */
  generation = 0;
  alarm = null;
  /** They keep the object from hibernating. */
  callsInFlight = 0;
  /** "before" or "after", if it is going to crash at its next commit. */
  crashAt = null;
  tables = new Map();
  #isCrashing = false;

  constructor(world, name, makeCore, onCrash) {
    Object.assign(this, { world, name, makeCore, onCrash });
  }

  get ports() {
    const table = (name) => this.tables.get(name) ?? this.tables.set(name, new Map()).get(name);
    return {
      now: () => this.world.now,
      setAlarm: (at) => (this.alarm = at),
      discord: {
        call: (request, done) => this.effect(() => this.world.callDiscord(this, request, this.trackCall(done))),
      },
      store: {
        read: (name, key) => table(name).get(key),
        readAll: table,
        commit: (changes) => {
          if (this.crashAt === "before") throw new Crash();
          for (const { table: name, key, value } of changes) {
            if (value === undefined) table(name).delete(key);
            else table(name).set(key, value);
          }
          this.world.committed(changes, this);
          this.#isCrashing = this.crashAt === "after";
        },
      },
    };
  }

  /** An object that is crashing has no more effects. */
  effect(run) {
    if (!this.#isCrashing) run();
  }

  trackCall(done) {
    const { generation } = this;
    this.callsInFlight++;
    return (answer) => {
      if (generation !== this.generation) return;
      this.callsInFlight--;
      this.call(() => done(answer));
    };
  }

  /** Returns `{ value }`, or null if the object crashed during the call. */
  call(use) {
    try {
      const value = use((this.core ??= this.makeCore(this)));
      if (!this.#isCrashing) return { value };
    } catch (error) {
      if (!(error instanceof Crash)) throw error;
    }
    this.crash();
    return null;
  }

  fireAlarm() {
    const { alarm } = this;
    this.alarm = null;
    // Cloudflare repeats an alarm whose handler did not finish.
    if (!this.call((core) => core.alarm())) this.alarm = alarm;
  }

  hibernate() {
    if (this.callsInFlight === 0) this.core = null;
  }

  crash() {
    this.world.log?.(`  the ${this.name} crashes`);
    this.core = this.crashAt = null;
    this.#isCrashing = false;
    this.callsInFlight = 0;
    this.generation++;
    this.onCrash();
  }

  rows(name) {
    return [...(this.tables.get(name)?.values() ?? [])];
  }
}
