// Talking to the server, and saving so that no failure goes unseen.

const KEY = new URLSearchParams(location.search).get("key"), RETRY = 2000;  // ms

class Failure extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;  // 0 if there was no answer
  }
}

async function ask(path, {method = "GET", body, ...query} = {}) {
  const options = body ? {method, headers: {"Content-Type": "application/json"}, body: JSON.stringify(body)} : {method};
  const response = await fetch(`${path}?${new URLSearchParams({...query, key: KEY})}`, options).catch(() => {
    throw new Failure("fcr label does not answer", 0);
  });
  if (!response.ok) throw new Failure(await response.text(), response.status);
  return response;
}

const askJson = async (...words) => (await ask(...words)).json();

// One request at a time, and always of the newest marks.
class Saver {
  failure = null;
  #waiting = null;
  #running = null;

  constructor(index, revision, onChange) {
    Object.assign(this, {index, revision, onChange});
  }

  get isSaved() { return !this.#waiting; }

  save(marking) {
    this.#waiting = marking;
    this.retry();
  }

  retry() {
    this.#running ??= this.#send().finally(() => {
      this.#running = null;
      this.onChange();
    });
    this.onChange();
  }

  // Whether all is saved, once the request under way has ended.
  async settled() {
    await this.#running;
    return this.isSaved;
  }

  abandon() { this.#waiting = this.failure = null; }

  async #send() {
    try {
      while (this.#waiting) {
        const sent = this.#waiting, body = {...sent, revision: this.revision};
        this.revision = (await askJson(`images/${this.index}/marks`, {method: "PUT", body})).revision;
        this.failure = null;
        if (this.#waiting === sent) this.#waiting = null;
      }
    } catch (failure) {
      this.failure = failure;
      if (failure.status !== 409) setTimeout(() => this.#waiting && this.retry(), RETRY);
    }
  }
}
