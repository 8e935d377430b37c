// A function's source and instructions, as pcrun annotate lays them out.
import { $, add, percent, shortName } from "./text.js";

function addHeading(callee, holder) {
  const place = holder && holder.name !== callee.name ? `, inlined in ${shortName(holder)}` : "";
  add($("source"), "h2", shortName(callee) + place).title = callee.name;
}

function addListing(listing, callee, whole) {
  const { inlined_in, share, notes, text } = listing;
  addHeading(callee, inlined_in ?? listing);
  const scope = `${shortName(listing)} holds ${percent(share, 1)} of ${whole}, with what is inlined there.`;
  add($("source"), "p", `${scope} Shares below are of that, whatever range or thread is chosen.`);
  for (const note of notes) add($("source"), "p", note, "warning");
  const lines = add($("source"), "pre");
  for (const line of text.trimEnd().split("\n")) {
    const own = /^\s*([\d.]+)%/.exec(line)?.[1] ?? 0;
    add(lines, "span", `${line}\n`).style.setProperty("--share", `${own}%`);
  }
}

export function drawListing(graph, callee) {
  $("source").replaceChildren();
  $("source").hidden = !!graph.changes;
  $("source").scrollTo(0, 0);
  if (!callee?.object) return;
  if (callee.listings) {
    const whole = graph.is_part ? "the filtered part of the run" : "the whole run";
    for (const number of callee.listings) addListing(graph.listings[number - 1], callee, whole);
    add($("source"), "p", graph.accuracy);
    return;
  }
  const usual = callee.self
    ? "the page has only that of the hotter functions; pcrun annotate shows any"
    : "all of its samples are in what it calls";
  addHeading(callee);
  add($("source"), "p", `No code: ${graph.no_listing ?? callee.no_listing ?? usual}.`);
}
