// Shows the files of a message.

const PHOTO_TYPES = ["image/jpeg", "image/png", "image/gif", "image/webp"];
const PHOTO_PIXELS = 720;

function fileLabel(file, texts) {
  const name = element("bdi", { class: "name" }, file.name);
  return [icon("file"), name, element("span", { class: "size" }, texts.size(file.size))];
}

/** A blob has the shop's origin, so it gets a type that a browser can only save. */
function saveFile(name, blob) {
  const href = URL.createObjectURL(new Blob([blob], { type: "application/octet-stream" }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

/** Unlike an <img>, a canvas needs no leave from the page's security policy. */
async function canvasOf(blob) {
  const bitmap = await createImageBitmap(blob);
  const scale = Math.min(1, PHOTO_PIXELS / Math.max(bitmap.width, bitmap.height));
  const [width, height] = [bitmap.width, bitmap.height].map((side) => Math.ceil(side * scale));
  const canvas = element("canvas", { width, height });
  const context = Object.assign(canvas.getContext("2d"), { imageSmoothingQuality: "high" });
  context.drawImage(bitmap, 0, 0, width, height);
  bitmap.close();
  return canvas;
}

/** Return a button that saves a stored file. A photo is fetched once it is scrolled to. */
function attachmentButton(file, { thread, texts, onFailed, resizing }) {
  const node = button("file", texts.get("save", file), ...fileLabel(file, texts));
  node.onclick = () => thread.download(file).then((blob) => saveFile(file.name, blob), onFailed);
  if (!PHOTO_TYPES.includes(file.type)) return node;
  const watcher = new IntersectionObserver(async (changes) => {
    if (!changes.some((change) => change.isIntersecting)) return;
    watcher.disconnect();
    // A photo that cannot be shown stays a file to save.
    const canvas = await thread.download(file).then(canvasOf).catch(() => null);
    if (!canvas) return;
    resizing(() => {
      node.className = "photo";
      node.replaceChildren(canvas);
    });
  });
  watcher.observe(node);
  return node;
}
