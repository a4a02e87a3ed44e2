import { toast } from "./dom.js";

const address = (path) => new URL(`api/${path}`, import.meta.url);
const pause = () => new Promise((resolve) => setTimeout(resolve, 1000));

// watch calls changed with each new answer until the signal ends, and with null while there is none.
export async function watch(path, signal, changed) {
  for (let last; !signal?.aborted; await pause()) {
    const text = await fetch(address(path), { signal })
      .then((response) => (response.ok ? response.text() : "null"))
      .catch(() => "null");
    if (text === last || signal?.aborted) continue;
    last = text;
    changed(JSON.parse(text));
  }
}

// get returns one answer, and throws the reason if there is none.
export async function get(path, signal) {
  const response = await fetch(address(path), { signal });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

// follow calls changed with each line of an endless answer.
export async function follow(path, signal, changed) {
  for (; !signal.aborted; await pause()) {
    try {
      const reader = (await fetch(address(path), { signal })).body.pipeThrough(new TextDecoderStream()).getReader();
      for (let part, rest = ""; !(part = await reader.read()).done; ) {
        const lines = (rest + part.value).split("\n");
        rest = lines.pop();
        if (lines.length) changed(JSON.parse(lines.at(-1)));
      }
    } catch {
      // The header says when the console is gone.
    }
  }
}

// post sends an order. It returns the response, or shows why the order was not carried out.
export async function post(path, order) {
  try {
    const response = await fetch(address(path), { method: "POST", body: JSON.stringify(order) });
    if (response.ok) return response;
    toast(`Not done: ${await response.text()}`);
  } catch {
    toast("Not done: mcpgate does not answer.");
  }
}

// act sends an order, shows the text done if it was carried out, and reports whether it was.
export async function act(path, order, done) {
  const response = await post(path, order);
  if (response) toast(done);
  return Boolean(response);
}
