// Below every step: running the folder, the links to its results, and cut-outs.
import { byId, element, plural } from "../../reports/page/viewer.js";
import { chosen } from "./paint.js";
import { complain, enable, say } from "./panel.js";
import { askJson } from "./requests.js";
import { easel, names, outbox, state, update } from "./shell.js";

const GALLERY = "results/index.html";
let started = 0;
let linked = "";

function showProgress({ done, files, failed }) {
  const counted = `Running the folder: ${done.toLocaleString()} of ${files.toLocaleString()}${failed ? `, ${failed} failed` : ""}`;
  say("progress-text", files ? counted : "Getting ready…");
  Object.assign(byId("progress"), { max: files || 1, value: done });
}

function showLinks({ hasGallery, tables, isCurrent }) {
  say("outdated", hasGallery && !isCurrent ? "These are from an earlier run. Run again to bring them up to date." : "");
  if (linked === String([hasGallery, tables])) return;
  linked = String([hasGallery, tables]);
  const links = tables.map((name) => element("a", { href: `results/${encodeURIComponent(name)}`, download: name }, name));
  byId("links").replaceChildren(...(hasGallery ? [element("a", { href: GALLERY }, "Gallery"), ...links] : []));
}

byId("run").onclick = () =>
  outbox.add(async () => {
    update(await askJson("run", {}));
    started = performance.now();
    showProgress(state.run);
    byId("running").showModal();
  });

byId("stop").onclick = byId("running").oncancel = () => askJson("stop", {}).catch(complain);

byId("cutout").onclick = () => {
  const [place, label] = [easel.place, chosen().key];
  outbox.add(async () => {
    const { path, address } = await askJson(`images/${place}/cutout`, { label });
    say("cut", `Saved ${path}`);
    byId("download").href = address;
    byId("preview").src = `${address}?${Date.now()}`; // the file of that name may have been shown before
    byId("cutting").showModal();
  });
};
byId("close").onclick = () => byId("cutting").close();

export const results = {
  update() {
    say("run", `Run the folder (${plural(names.size, "image")})`);
    say("cutout", chosen() ? `Cut out “${chosen().name}”` : "Cut out a class");
    say("command", state.command);
    showLinks(state.results);
    const isReady = state.hasModel && !outbox.isStuck;
    enable({ run: isReady, cutout: isReady && easel.isOpen && chosen() });
  },
  onPoll(asked) {
    if (!byId("running").open || asked < started) return; // an answer from before the run must not end it
    showProgress(state.run);
    if (state.run.isRunning) return;
    byId("running").close();
    if (state.run.error) complain(new Error(state.run.error));
    else location.assign(GALLERY);
  },
  onLost: () => byId("running").close(),
};
