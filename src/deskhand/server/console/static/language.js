// Texts, numbers and times in the page's language. The server puts the translations in the page.

const language = document.documentElement.lang;
const texts = JSON.parse(document.getElementById("layout-texts").textContent);

/** Give this to `Intl`. The browser's own variant of the language, such as en-GB, comes first. */
export const locales = [...navigator.languages.filter((each) => each.split("-")[0] === language), language];

export const number = (value) => value.toLocaleString(language);

const filled = (text, values) => text.replace(/\{(\w+)\}/g, (whole, name) => values[name] ?? whole);

export function _(text, values = {}) {
  return filled(texts[text] ?? text, values);
}

export function ngettext(one, many, count, values = {}) {
  const text = texts[one]?.[new Intl.PluralRules(language).select(count)] ?? (count === 1 ? one : many);
  return filled(text, { count: number(count), ...values });
}
