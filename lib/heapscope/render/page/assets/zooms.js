/* global Icicle */
/* exported Zooms */
"use strict";

// A page's pictures, whose zooms are kept in the browser's history. Back undoes a zoom, and a reload keeps it.
class Zooms {
  constructor(containers) {
    this.containers = containers;
    this.pictures = [];
    // A link within the page makes an entry with no state, which takes the zooms as they are.
    addEventListener("popstate", () => (history.state ? this.restore() : this.remember("replaceState")));
    containers.forEach((container, index) => {
      const closed = container.closest("details:not([open])");
      if (!closed) return this.picture(index);
      closed.addEventListener("toggle", () => this.picture(index), { once: true });
    });
    if (history.state) this.restore();
    else this.remember("replaceState");
  }

  // A closed section's picture is drawn when it is first needed.
  picture(index) {
    if (this.pictures[index]) return this.pictures[index];
    return (this.pictures[index] = new Icicle(this.containers[index], () => this.remember("pushState")));
  }

  remember(method) {
    const routes = this.containers.map((_, index) => this.pictures[index]?.route() ?? []);
    if (JSON.stringify(routes) !== JSON.stringify(history.state?.routes)) history[method]({ routes }, "");
  }

  restore() {
    this.containers.forEach((container, index) => {
      const route = history.state.routes?.[index] ?? [];
      if (JSON.stringify(route) === JSON.stringify(this.pictures[index]?.route() ?? [])) return;
      container.closest("details")?.setAttribute("open", "");
      this.picture(index).follow(route);
    });
  }
}
