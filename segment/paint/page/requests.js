// Talking to the server. Addresses are relative, so each carries the token.

const OUTDATED = 204;
const NEW_LINE = 10;

/** A GET, or with a body a POST. A refusal throws the server's reason, and `isFinal` if asking again cannot help. */
export async function ask(address, body) {
  const options = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(address, options).catch(() => {
    throw new Error("The server does not answer. Give the same command again: it goes on from what is saved.");
  });
  if (response.ok) return response;
  const { error, isFinal } = await response.json();
  throw Object.assign(new Error(error.replace(/^./, (letter) => letter.toUpperCase())), { isFinal });
}

export const askJson = async (address, body) => (await ask(address, body)).json();

/** The strokes in a window and, if there is a model, what it has `found` there. Null if a newer model has come. */
export async function askView(address, body) {
  const response = await ask(address, body);
  if (response.status === OUTDATED) return null;
  const bytes = new Uint8Array(await response.arrayBuffer());
  let at = bytes.indexOf(NEW_LINE) + 1;
  const view = JSON.parse(new TextDecoder().decode(bytes.subarray(0, at)));
  const plane = (window) => bytes.subarray(at, (at += window[4] * window[5]));
  if (view.window) view.strokes = plane(view.window);
  if (view.found) Object.assign(view.found, { labels: plane(view.found.window), shades: plane(view.found.window) });
  return view;
}
