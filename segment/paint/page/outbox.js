// Changes reach the server in the order in which they were made. A stroke that fails holds up the rest, and is tried again.

const RETRYING = 2000; // milliseconds

export class Outbox {
  isStuck = false;
  refused = 0; // strokes that can never be saved
  #waiting = [];
  #isSending = false;
  #timer = 0;

  /** `page` hears of onChange(), onSent() and onError(error). */
  constructor(page) {
    this.page = page;
  }

  get isEmpty() {
    return this.#waiting.length === 0;
  }

  get strokes() {
    return this.#waiting.filter((change) => change.isStroke).length;
  }

  /** Resolves once the action has been done, or given up. */
  add(action, isStroke = false) {
    return new Promise((resolve) => {
      this.#waiting.push({ action, isStroke, resolve });
      this.#send();
    });
  }

  /** Give up what cannot be saved. */
  discard() {
    if (this.isStuck) this.#waiting.splice(this.#isSending ? 1 : 0).forEach((change) => change.resolve());
    Object.assign(this, { isStuck: false, refused: 0 });
    this.page.onChange();
  }

  async #send() {
    if (this.#isSending) return this.page.onChange();
    this.#isSending = true;
    clearTimeout(this.#timer);
    while (!this.isEmpty) {
      this.page.onChange();
      const [{ action, isStroke }] = this.#waiting;
      try {
        await action();
        this.isStuck = false;
        this.page.onSent();
      } catch (error) {
        this.page.onError(error);
        this.isStuck = isStroke && !error.isFinal;
        if (this.isStuck) break;
        if (isStroke) this.refused++;
      }
      this.#waiting.shift().resolve();
    }
    if (this.isStuck) this.#timer = setTimeout(() => this.#send(), RETRYING);
    this.#isSending = false;
    this.page.onChange();
  }
}
