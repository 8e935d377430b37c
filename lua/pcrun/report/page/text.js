// Elements and numbers. Whatever came from a profile reaches the page as textContent.

export const $ = (id) => document.getElementById(id);

export function add(parent, tag, text = "", className = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  if (className) element.className = className;
  return element;
}

export const fileName = (path = "") => path.slice(path.lastIndexOf("/") + 1);

// Code with no name differs only in the offset at its end, which a long object's name would hide.
export const shortName = ({ name, short }) =>
  short ?? name.replace(/^(\S{12})\S{4,}(\+0x[0-9a-f]+)$/, "$1…$2");

// Scopes go first, since the end of a name is what tells it from its neighbours.
export function fittedName(row, letters) {
  let name = shortName(row);
  while (name.length > letters && /^[^:(]+::./.test(name)) name = name.replace(/^[^:(]+::/, "…");
  return name;
}

export function percent(part, whole) {
  const share = (100 * part) / (whole || 1);
  if (share > 0 && share < 0.05) return "<0.1%";
  return `${(part < whole ? Math.min(share, 99.9) : share).toFixed(1)}%`;
}

export function quantity(value, unit) {
  if (unit !== "ns") {
    const digits =
      Math.abs(value) < 1000 ? { maximumSignificantDigits: 4 } : { maximumFractionDigits: 0 };
    return `${value.toLocaleString("en", digits)} ${unit ?? ""}`.trim();
  }
  const size = Math.abs(value);
  const step = size < 1e3 ? 0 : Math.min(3, Math.floor(Math.log10(size) / 3));
  return `${+(value / 1000 ** step).toPrecision(4)} ${["ns", "µs", "ms", "s"][step]}`;
}

export const isClear = (change) => change?.verdict === "higher" || change?.verdict === "lower";

export const signed = (value, unit) => (value > 0 ? "+" : "") + quantity(value, unit);

export function relative(change) {
  if (!isClear(change)) return change.verdict;
  if (!change.before || !change.after) return change.before ? "gone" : "new";
  const size = (100 * Math.abs(change.value)) / change.before;
  const shown = size < 100 ? percent(size, 100) : `${quantity(Math.round(size))}%`;
  return (change.value > 0 ? "+" : "-") + shown;
}
