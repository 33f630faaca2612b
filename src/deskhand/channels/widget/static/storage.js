// What the browser keeps for the widget from one page to the next.

const UNSENT_FILE_MS = 24 * 3600 * 1000;

function randomHex(bytes) {
  const random = crypto.getRandomValues(new Uint8Array(bytes));
  return Array.from(random, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** localStorage or sessionStorage. Where the browser refuses it, values last as long as the page. */
class SafeStorage {
  constructor(storage, prefix) {
    Object.assign(this, { storage, prefix, unsaved: new Map() });
  }

  get(name) {
    if (this.unsaved.has(name)) return this.unsaved.get(name);
    try {
      return JSON.parse(window[this.storage].getItem(this.prefix + name));
    } catch {
      return null;
    }
  }

  set(name, value) {
    try {
      if (value) window[this.storage].setItem(this.prefix + name, JSON.stringify(value));
      else window[this.storage].removeItem(this.prefix + name);
      this.unsaved.delete(name);
    } catch {
      this.unsaved.set(name, value);
    }
  }
}

function resultOf(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

/**
 * Holds the files that are not sent yet. They would not fit in sessionStorage, so that has only
 * their keys. Where the browser refuses IndexedDB, they last as long as the page.
 */
class UnsentFiles {
  #held = new Map();
  #database = null;

  /** Return what a draft or the outbox keeps of the file. Keys sort by age. */
  add(file) {
    const key = `${Date.now()} ${randomHex(8)}`;
    this.#held.set(key, file);
    this.#use((store) => store.put(file, key));
    return { key, name: file.name.toWellFormed?.() ?? file.name, type: file.type, size: file.size };
  }

  /** Return the file in base64, or null if it is gone. */
  async read({ key }) {
    const file = this.#held.get(key) ?? (await this.#use((store) => store.get(key)));
    if (!file) return null;
    const reader = new FileReader();
    // A file's own type could put a comma before the data.
    reader.readAsDataURL(new Blob([file]));
    await new Promise((resolve) => (reader.onloadend = resolve));
    return reader.result?.split(",")[1] || null;
  }

  remove({ key }) {
    this.#held.delete(key);
    this.#use((store) => store.delete(key));
  }

  /** Remove what closed tabs have left behind. */
  async removeOld() {
    const databases = (await window.indexedDB?.databases?.().catch(() => null)) ?? [];
    if (!databases.some(({ name }) => name === "deskhand")) return;
    this.#use((store) => store.delete(IDBKeyRange.upperBound(`${Date.now() - UNSENT_FILE_MS}`)));
  }

  async #use(action) {
    try {
      if (!this.#database) {
        const opening = indexedDB.open("deskhand");
        opening.onupgradeneeded = () => opening.result.createObjectStore("files");
        this.#database = resultOf(opening);
      }
      const transaction = (await this.#database).transaction("files", "readwrite");
      return await resultOf(action(transaction.objectStore("files")));
    } catch {
      return null;
    }
  }
}

const unsentFiles = new UnsentFiles();
