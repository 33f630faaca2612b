// Turns a reply into nodes. The server has parsed its Markdown into blocks.

const MARK_TAGS = { bold: "strong", italic: "em", struck: "s", code: "code" };
const BLOCK_TAGS = { text: "p", item: "li", quote: "blockquote", code: "pre" };

function withoutTrailingPunctuation(address) {
  let unopened = address.split(")").length - address.split("(").length;
  let end = address.length;
  while (".,;:!?'*…".includes(address[end - 1]) || (address[end - 1] === ")" && unopened-- > 0)) {
    end -= 1;
  }
  return address.slice(0, end);
}

/** A link always shows its own address. */
function withLinks(text) {
  const pattern = /(https?:\/\/[\p{L}\d][^\s<>"`[\]«»“”。、，（）！？\p{Cf}]*)/iu;
  return text.split(pattern).flatMap((part, index) => {
    if (index % 2 === 0) return [part];
    const href = withoutTrailingPunctuation(part);
    const link = element("a", { href, target: "_blank", rel: "noopener noreferrer nofollow" }, href);
    return [link, part.slice(href.length)];
  });
}

function spanNodes({ text, marks }) {
  return marks.reduce((inner, mark) => [element(MARK_TAGS[mark], {}, ...inner)], withLinks(text));
}

function formatted(blocks) {
  const nodes = [];
  for (const { kind, spans, number, depth } of blocks) {
    const node = element(BLOCK_TAGS[kind], {}, ...spans.flatMap(spanNodes));
    if (kind !== "item") {
      nodes.push(node);
      continue;
    }
    const list = number ? "ol" : "ul";
    if (nodes.at(-1)?.localName !== list) nodes.push(element(list, {}));
    // An item keeps the number that it was written with.
    if (number) node.style.listStyleType = `"${number} "`;
    node.style.marginInlineStart = `${depth * 18 + Math.max((number?.length ?? 0) - 3, 0) * 9}px`;
    nodes.at(-1).append(node);
  }
  return nodes;
}

/** Hide the commonest signs of a reply that is still being written. The stored one is exact. */
function previewed(text) {
  return text
    .replace(/^( *)[*-] /gm, "$1• ")
    .replace(/^#+ |`+|(?<!\*)\*$/gm, "")
    .split("**")
    .map((part) => part.replace(/(?<![\p{L}\d])\*(?=\S)|(?<=\S)\*(?![\p{L}\d])/gu, ""))
    .map((part, index) => (index % 2 ? element("strong", {}, part) : part));
}
