
// Elements, numbers and times as the page shows them.

/** An element. Strings among its children become text, so no name is ever read as markup. */
function element(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value != null) node.setAttribute(name, value);
  }
  node.append(...children.flat().filter((child) => child != null && child !== false));
  return node;
}

const withMinus = (text) => text.replace(/^-/, "−");
const count = (value) => Math.round(value).toLocaleString("en-US");

/** Four significant digits, or as many as are asked for. */
function number(value, digits = 4) {
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-4 || size >= 1e12)) return withMinus(value.toExponential(2));
  const maximumSignificantDigits = Math.max(digits, Math.ceil(Math.log10(size + 1)));
  return withMinus((value + 0).toLocaleString("en-US", { maximumSignificantDigits }));
}

/** A part of 1 in percent. A small one keeps a digit that says something. */
function percent(share) {
  const size = Math.abs(100 * share);
  if (size >= 1e6) return share < 0 ? "−∞" : "∞";
  return withMinus((100 * share).toFixed(size >= 100 ? 0 : size < 0.095 && size >= 0.005 ? 2 : 1)) + "%";
}

/** Labels for an axis, all in one style and short. */
function ticks(values) {
  const largest = Math.max(...values.map(Math.abs));
  const step = Math.abs(values[1] - values[0]) || largest;
  const units = [[1e9, "G"], [1e6, "M"], [1e3, "k"]];
  const fits = ([unit]) => largest >= Math.max(unit, 5000) && largest < 1e12 && step >= unit / 10;
  const [unit, suffix] = units.find(fits) ?? [1, ""];
  return values.map((value) => (value == null ? "" : value ? number(value / unit, 12) + suffix : "0"));
}

/** A time in seconds, down to the finest part that any time on its axis has. */
function clock(all) {
  const end = all.every((it) => it % 86400 === 0) ? -14 : all.every((it) => it % 60 === 0) ? -8 : -5;
  return (seconds) => new Date(1000 * seconds).toISOString().slice(0, end).replace("T", " ");
}
