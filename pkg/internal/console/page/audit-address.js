// All that the audit page shows follows from the part of its address after "#", which never has the token.

const hour = 3_600_000;
const spanLengths = new Map([["1h", hour], ["24h", 24 * hour], ["7d", 7 * 24 * hour], ["30d", 30 * 24 * hour]]);
export const spans = [["1h", "Hour"], ["24h", "Day"], ["7d", "Week"], ["30d", "30 days"], ["all", "All"]];
const chartBars = 60;

export const parameters = () => new URLSearchParams(location.hash.replace(/^[^?]*/, ""));

// changed returns parameters with some values replaced. A list repeats its name, and an empty value removes it.
export function changed(params, changes) {
  const next = new URLSearchParams(params);
  for (const [name, values] of Object.entries(changes)) {
    next.delete(name);
    for (const value of [values].flat().filter(Boolean)) next.append(name, value);
  }
  return next;
}

export const firstPage = { older: "", newer: "" };
export const auditLink = (changes, params) => `#audit?${changed(params, changes)}`;
export const linkHere = (changes) => auditLink(changes, parameters());
export const filterLink = (changes) => linkHere({ ...firstPage, record: "", ...changes });
export const between = (since, until) => ({ last: "", since: new Date(since).toISOString(), until: new Date(until).toISOString() });

export const isBackwards = (params) => Date.parse(params.get("until")) < Date.parse(params.get("since"));

// lastOf returns the span that ends now, or "" if the address names its own times.
export function lastOf(params, fallback = "24h") {
  if (params.has("since") || params.has("until")) return "";
  return spans.some(([name]) => name === params.get("last")) ? params.get("last") : fallback;
}

// searchOf returns the API's parameters. A span that ends now begins with a whole bar, so that the bars keep their calls.
export function searchOf(params) {
  const search = changed(params, { last: "", record: "", bars: chartBars });
  const length = spanLengths.get(lastOf(params));
  if (!length) return search;
  const step = length / chartBars;
  const since = Math.floor((Date.now() - length) / step) * step;
  return changed(search, { ...between(since, since + length + step), bars: chartBars + 1 });
}

// pinned returns an address that will mean the same calls tomorrow.
export function pinned(params) {
  const search = searchOf(params);
  if (!search.has("since") && !search.has("until")) return auditLink({}, params);
  return auditLink({ last: "", since: search.get("since"), until: search.get("until") }, params);
}
