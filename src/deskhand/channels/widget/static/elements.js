// Builds DOM nodes. Nothing in the widget is parsed as HTML, so any text stays text.

const ICONS = {
  chat: "M7 4h10a4 4 0 0 1 4 4v6a4 4 0 0 1-4 4h-5l-4.5 3.5V18H7a4 4 0 0 1-4-4V8a4 4 0 0 1 4-4zM8 9.2h8M8 12.8h5",
  close: "M6 6l12 12M18 6L6 18",
  down: "M6 9.5l6 6 6-6",
  clip: "M16.5 7v9a4.5 4.5 0 0 1-9 0V6.5a3 3 0 0 1 6 0v9a1.5 1.5 0 0 1-3 0V8",
  file: "M13.5 3H7a1 1 0 0 0-1 1v16a1 1 0 0 0 1 1h10a1 1 0 0 0 1-1V7.5zM13 3.5V8h4.5",
  send: "M12 19V5M6 11l6-6 6 6",
};

function element(tag, attributes, ...children) {
  const drawn = tag === "svg" || tag === "path";
  const node = drawn
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function icon(name) {
  const attributes = { class: `icon-${name}`, viewBox: "0 0 24 24", "aria-hidden": "true" };
  return element("svg", attributes, element("path", { d: ICONS[name] }));
}

function button(name, label, ...children) {
  return element("button", { class: name, type: "button", "aria-label": label }, ...children);
}
