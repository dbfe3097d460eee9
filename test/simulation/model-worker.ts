/** What all threads on one machine share: the worker's process, its control socket and its disk's free space. */
export class ModelWorker {
  isOn = true;
  hasControl = false;
  isDraining = false;
  /** Other threads have all the sessions that the machine may run. */
  isFull = false;
  isDiskFull = false;
  /** The supervisor is frozen. */
  isAsleep = false;
  /** The Hub's frames that are on their way, and the worker's. */
  down = [];
  up = [];

  constructor(world, id) {
    Object.assign(this, { world, id });
  }

  /** Each thread's part of this machine. */
  get machines() {
    return this.world.threads.map(({ machines }) => machines.find(({ worker }) => worker === this));
  }

  /** Each frame is a pending call, so that a fault can lose it. Frames keep their order, whichever call completes. */
  sendToWorker(frame) {
    this.down.push(frame);
    this.#addCall(`the Hub's ${frame.type} frame to ${this.id}`, () => this.#receive(this.down.shift()));
  }

  sendToHub(frame) {
    if (!this.hasControl) return;
    this.up.push(frame);
    this.#addCall(`${this.id}'s frame to the Hub`, () => {
      const next = this.up.shift();
      this.world.log?.(`  ${JSON.stringify(next.data)}`);
      this.world.hub.call((hub) => hub.receiveFrame(this.id, next));
    });
  }

  #addCall(name, deliver) {
    const complete = (how) => (how === "ok" ? deliver() : this.cutControl());
    this.world.pendingCalls.push({ name, controlOf: this, complete });
  }

  #receive({ threads = [], query }) {
    const machineOf = (threadId) => this.machines.find(({ thread }) => thread.id === threadId) ?? this.machines[0];
    for (const threadId of threads) machineOf(threadId).onAttachRequest();
    if (query) machineOf(query.threadId).orders.receive(query);
  }

  cutControl() {
    Object.assign(this, { hasControl: false, down: [], up: [] });
    this.world.pendingCalls = this.world.pendingCalls.filter(({ controlOf }) => controlOf !== this);
  }

  /** A drain with no deadline, so one that never ends leaves messages unread. The next worker starts at once. */
  drain() {
    this.isDraining = true;
    for (const { connection } of this.machines) connection?.drain();
  }

  get isDrained() {
    return this.isDraining && this.machines.every(({ connection }) => connection?.isDrainedAndDisconnected ?? true);
  }

  endDrain() {
    this.kill();
    this.isOn = true;
  }

  kill() {
    for (const machine of this.machines) {
      machine.detach();
      machine.orders.forget();
    }
    this.hasControl = this.isOn = this.isDraining = false;
  }

  /** The worker stops, and its home is deleted. */
  loseHome() {
    this.kill();
    for (const machine of this.machines) machine.loseFiles();
    this.isOn = true;
  }
}
