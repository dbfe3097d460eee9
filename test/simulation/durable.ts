class Crash extends Error {}

/** A Durable Object's life: its disk and alarm outlast its memory, and it can die at any commit. */
export class Durable {
  core = null;
  /** Callbacks of an earlier life never come. */
  life = 0;
  alarm = null;
  /** Calls of this life that are out. They keep it from hibernating. */
  out = 0;
  /** "before" or "after" its next commit. */
  doom = null;
  tables = new Map();
  #isDying = false;

  constructor(world, name, makeCore, onDeath) {
    Object.assign(this, { world, name, makeCore, onDeath });
  }

  get ports() {
    const table = (name) => this.tables.get(name) ?? this.tables.set(name, new Map()).get(name);
    return {
      now: () => this.world.now,
      setAlarm: (at) => (this.alarm = at),
      discord: { call: (request, done) => this.effect(() => this.world.callDiscord(this, request, this.awaits(done))) },
      store: {
        read: (name, key) => table(name).get(key),
        readAll: table,
        commit: (changes) => {
          if (this.doom === "before") throw new Crash();
          for (const { table: name, key, value } of changes) {
            if (value === undefined) table(name).delete(key);
            else table(name).set(key, value);
          }
          this.world.committed(changes);
          this.#isDying = this.doom === "after";
        },
      },
    };
  }

  /** Nothing leaves an object that has died. */
  effect(act) {
    if (!this.#isDying) act();
  }

  awaits(done) {
    const { life } = this;
    this.out++;
    return (answer) => {
      if (life !== this.life) return;
      this.out--;
      this.call(() => done(answer));
    };
  }

  /** Gives `{ value }`, or null if the object died under the call. */
  call(use) {
    try {
      const value = use((this.core ??= this.makeCore(this)));
      if (!this.#isDying) return { value };
    } catch (error) {
      if (!(error instanceof Crash)) throw error;
    }
    this.die();
    return null;
  }

  ring() {
    const { alarm } = this;
    this.alarm = null;
    // Cloudflare repeats an alarm whose handler did not finish.
    if (!this.call((core) => core.alarm())) this.alarm = alarm;
  }

  hibernate() {
    if (this.out === 0) this.core = null;
  }

  die() {
    this.world.note?.(`  the ${this.name} dies`);
    this.core = this.doom = null;
    this.#isDying = false;
    this.out = 0;
    this.life++;
    this.onDeath();
  }

  rows(name) {
    return [...(this.tables.get(name)?.values() ?? [])];
  }
}
