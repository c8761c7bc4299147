// What this browser keeps for one person in one study, whichever link they came by.

import { study } from "./server.js";

function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return undefined; // storage is switched off or full
  }
}

// Takes out, and returns, the values whose keys start so.
export function takeAll(prefix) {
  const found = under(prefix);
  for (const [key] of found) withStorage((storage) => storage.removeItem(prefix + key));
  return found.map(([, value]) => value);
}

function under(prefix) {
  const keys = withStorage((storage) => Object.keys(storage).filter((key) => key.startsWith(prefix))) ?? [];
  return keys.map((key) => [key.slice(prefix.length), JSON.parse(localStorage.getItem(key))]).filter(([, value]) => value !== null);
}

// A map that outlives the page. Each value has an entry of its own, so that two tabs never overwrite each other's.
export class Kept {
  #kind;
  #here = new Map(); // what this tab put in, which it has even without storage

  constructor(kind) {
    this.#kind = kind;
  }

  get #prefix() {
    return JSON.stringify(["searchjudge", study.id, study.name, this.#kind]);
  }

  all() {
    return new Map([...under(this.#prefix), ...this.#here]);
  }

  get(key) {
    return this.all().get(String(key));
  }

  set(key, value) {
    this.#here.set(String(key), value);
    withStorage((storage) => storage.setItem(this.#prefix + key, JSON.stringify(value)));
  }

  delete(key) {
    this.#here.delete(String(key));
    withStorage((storage) => storage.removeItem(this.#prefix + key));
  }
}
