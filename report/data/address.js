// The address's fragment holds all that differs from the start, so that a link or Back restores it whole.
class Address {
  constructor(form, restore) {
    this.defaults = new Map([...form.elements].map((field) => [field, Address.stateOf(field)]));
    this.sections = [...document.querySelectorAll("a[href^='#']:not([href*='='])")].map((link) => [link, link.hash.slice(1)]);
    this.restore = restore;
    addEventListener("hashchange", () => this.read());
    // A link to the present address fires no event.
    document.addEventListener("click", ({ target }) => target.closest("a")?.hash === location.hash && setTimeout(() => this.read()));
  }

  static stateOf(field) {
    return field.type === "checkbox" ? (field.checked ? "1" : "") : field.value;
  }

  read() {
    const view = new URLSearchParams(location.hash.includes("=") ? location.hash.slice(1) : "");
    const section = view.get("section");
    view.delete("section");
    for (const [field, usual] of this.defaults) {
      const value = view.get(field.name) ?? usual;
      if (field.type === "checkbox") field.checked = Boolean(value);
      else {
        // What a menu lacks matches nothing. To drop it would show everything under the link's name.
        const isNew = field.options && ![...field.options].some((one) => one.value === value);
        if (isNew && !field.closest(".sorting")) field.add(new Option(value, value));
        field.value = isNew && field.closest(".sorting") ? usual : value;
      }
    }
    this.keepInLinks(view);
    const isOfBrowser = view.size > 0 && !section;
    this.restore(view.get("image"), view.get("held"), isOfBrowser);
    if (section || isOfBrowser) byId(section ?? "viewer")?.scrollIntoView();
  }

  write(image, held, isNewEntry) {
    const changed = [...this.defaults].filter(([field, usual]) => Address.stateOf(field) !== usual);
    const view = new URLSearchParams(changed.map(([field]) => [field.name, Address.stateOf(field)]));
    if (image) view.set("image", image);
    if (held) view.set("held", held);
    history[isNewEntry || !location.hash.includes("=") ? "pushState" : "replaceState"](null, "", `#${view}`);
    this.keepInLinks(view);
  }

  keepInLinks(view) {
    for (const [link, section] of this.sections) link.hash = view.size ? `${view}&section=${section}` : section;
  }
}
