// Changes only what differs, so that focus, selection, scroll and a playing recording survive.

const keyOf = (node) => `${node.nodeName} ${node.dataset?.key ?? ""}`;

/** Make the children of `shown` like those of `wanted`. A `data-key` tells siblings apart. */
export function patchChildren(shown, wanted) {
  const old = Map.groupBy(shown.childNodes, keyOf);
  const pairs = [...wanted.childNodes].map((node) => [old.get(keyOf(node))?.shift(), node]);
  for (const gone of [...old.values()].flat()) gone.remove();
  let next = shown.firstChild;
  for (const [kept, node] of pairs) {
    if (kept) patchNode(kept, node);
    // Moving an element would reset it, so the text in its way is taken out, and put back later.
    while (kept instanceof Element && next instanceof Text) {
      next = next.nextSibling;
      next.previousSibling.remove();
    }
    if (kept && kept === next) next = next.nextSibling;
    else shown.insertBefore(kept ?? node, next);
  }
}

function patchNode(shown, wanted) {
  if (shown.isEqualNode(wanted)) return;
  if (!(shown instanceof Element)) return void (shown.data = wanted.data);
  // The reader decides what is unfolded.
  for (const name of shown.getAttributeNames()) {
    if (name !== "open" && !wanted.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
  patchChildren(shown, wanted);
}
