// Gives the full-screen chat an entry in the history, so that Back closes it.

class HistoryEntry {
  #wanted = false;
  #leaving = false;

  /** `onMove` is told whether Back or Forward has arrived at the chat's entry, or left it. */
  constructor(onMove) {
    window.addEventListener("popstate", () => {
      if (this.#leaving) {
        this.#leaving = false;
        this.set(this.#wanted);
      } else if (this.isCurrent !== this.#wanted) {
        onMove(this.isCurrent);
      }
    });
  }

  /** The mark is the address, since a router may copy the state into its own next entry. */
  get isCurrent() {
    return history.state?.deskhandChat === location.href;
  }

  set(wanted) {
    this.#wanted = wanted;
    if (this.#leaving || wanted === this.isCurrent) return;
    if (wanted) {
      const theirs = typeof history.state === "object" ? history.state : null;
      history.pushState({ ...theirs, deskhandChat: location.href }, "");
    } else {
      this.#leaving = true;
      history.back();
    }
  }
}
