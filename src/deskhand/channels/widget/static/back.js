// Gives the full-screen chat an entry in the history, so that Back closes it.

class HistoryEntry {
  #wanted = false;
  #leaving = false;
  /** It is the page's address while the chat's entry is the current one. */
  #address = null;

  /** `onMove` is told whether Back or Forward has arrived at the chat's entry, or left it. */
  constructor(onMove) {
    if (this.isCurrent) this.#address = location.href;
    const moved = (event) => {
      const left = !this.isCurrent && this.#address === location.href;
      // The page has not changed, so its own router should not draw it again.
      if (left) event.stopImmediatePropagation();
      const concernsUs = this.isCurrent || this.#address !== null;
      this.#address = this.isCurrent ? location.href : null;
      if (this.#leaving) {
        this.#leaving = false;
        this.set(this.#wanted);
      } else if (concernsUs) {
        onMove(this.isCurrent);
      }
    };
    window.addEventListener("popstate", moved, { capture: true });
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
      this.#address = location.href;
    } else {
      this.#leaving = true;
      history.back();
    }
  }
}
