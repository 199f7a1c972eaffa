// Saves each change at once and in order, and leaves the page only when all of them are saved.
// Until then the browser keeps the change as a draft, which outlives this page and the server.
const COMMENT_KEYS = "qwertyuiop";
const TYPING_PAUSE_MS = 800, PREVIEW_PAUSE_MS = 150, PATIENCE_MS = 15000, REPORT_MS = 15000;
const KEPT = "Your draft is kept in this browser.";

const $ = (id) => document.getElementById(id);
const form = $("mark"), comment = $("comment"), points = $("points");
const boxes = [...form.querySelectorAll("[type=checkbox]")];
let [, base, question, , ticket] = location.pathname.split("/");
const path = `${question}/answers/${ticket}`;
const draftKey = `draft ${form.dataset.set} ${path}?attempt=${form.dataset.attempt}`;

// A state is {items, points, comment}, and its items are null while the answer is unmarked.
const past = JSON.parse(form.dataset.states);
let state = past.pop();
let version = form.dataset.version, theirVersion = null, replyLost = false;
let edits = 0, savedEdits = 0, queue = Promise.resolve(), saveTimer, previewTimer;

async function send(to, body) {
  const reply = await fetch(`/${base}/${to}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(PATIENCE_MS),
  }).catch(() => {
    throw { lost: true, message: `There is no reply from grade mark. Is it running? ${KEPT}` };
  });
  if (reply.ok) return reply.json();
  if (reply.status === 409) throw { conflict: true, ...(await reply.json()) };
  const restarted = "grade mark has restarted. Open its new address in another tab, and this one saves.";
  throw { message: reply.status === 403 ? `${restarted} ${KEPT}` : await reply.text() };
}

function showStatus(text, look) {
  $("state").textContent = text;
  $("state").className = look;
}

function showTrouble(error) {
  showStatus("Not saved", "bad");
  theirVersion = error.version;
  $("trouble").firstElementChild.textContent = error.message;
  $("trouble").hidden = false;
  $("retry").hidden = Boolean(error.conflict);
  $("overwrite").hidden = !theirVersion;
  $("refresh").hidden = !error.conflict || Boolean(theirVersion);
  $("trouble").scrollIntoView({ block: "nearest" });
}

const commentLines = () => (state.comment.trim() ? state.comment.trimEnd().split("\n") : []);

function showState() {
  boxes.forEach((box, place) => (box.checked = Boolean(state.items?.includes(place))));
  points.value = state.points ?? "";
  if (comment.value !== state.comment) comment.value = state.comment;
  for (const text of $("comments").querySelectorAll("span")) {
    text.parentElement.setAttribute("aria-pressed", commentLines().includes(text.textContent));
  }
}

async function showPreview() {
  const text = state.comment;
  const reply = await send("preview", { text }).catch(() => null);
  if (reply && text === state.comment) $("preview").innerHTML = reply.html;
}

// With storage full or forbidden, marking goes on, and the browser still warns before leaving.
function withStorage(action) {
  try {
    return action(localStorage);
  } catch {
    return null;
  }
}

const keepDraft = () => withStorage((it) => it.setItem(draftKey, JSON.stringify({ version, state })));
const dropDraft = () => withStorage((it) => it.removeItem(draftKey));

let undecided = false;
async function saveLatest() {
  if (savedEdits === edits || undecided) return;
  const sent = edits;
  try {
    const attempt = Number(form.dataset.attempt);
    const saved = await send(path, { ...state, version, attempt, again: replyLost });
    [version, savedEdits, replyLost] = [saved.version, sent, false];
    $("score").textContent = saved.points ?? "–";
    $("done").textContent = document.querySelector("progress").value = saved.done;
    $("trouble").hidden = true;
    $("outdated")?.remove();
    if (savedEdits !== edits) return keepDraft();
    dropDraft();
    if (state.items) showStatus("Saved", "good");
    else showStatus(state.comment ? "Not marked. The comment is kept." : "Not marked", "faint");
  } catch (error) {
    replyLost ||= Boolean(error.lost);
    showTrouble(error);
  }
}

function save() {
  clearTimeout(saveTimer);
  return (queue = queue.then(saveLatest));
}

function become(next, pause = 0) {
  if (next.comment !== state.comment) {
    clearTimeout(previewTimer);
    previewTimer = setTimeout(showPreview, PREVIEW_PAUSE_MS);
  }
  state = next;
  edits += 1;
  keepDraft();
  showState();
  if (!undecided) showStatus("Saving…", "faint");
  clearTimeout(saveTimer);
  saveTimer = setTimeout(save, pause);
}

let typing = false;
function change(fields, pause = 0) {
  if (!(typing && pause)) past.push(state); // A run of typing is one step to undo.
  typing = pause > 0;
  const next = { ...state, ...fields };
  // Nobody comes back to an unanswered question, so a comment on it must reach the student.
  if (form.dataset.blank && fields.comment && !next.items) Object.assign(next, zero());
  become(next, pause);
}

const places = (wanted) => boxes.flatMap((box, place) => (wanted(box) ? [place] : []));
const zero = () => ({ items: [], points: Number(form.dataset.start) ? 0 : null });

// Returns whether the box holds what is marked. Both 0.5 and 0,5 are a half.
function readPoints() {
  const text = points.value.normalize("NFKC").trim().replace(",", ".");
  const value = text ? Number(text) : null;
  if (value === state.points) return true;
  if (!/^\d*\.?\d{0,2}$/.test(text) || !(value <= Number(form.dataset.most))) {
    showTrouble({ message: `Points go from 0 to ${form.dataset.most}, with up to two decimals.` });
    return false;
  }
  const ticked = state.items?.length ? state.items : null;
  change({ points: value, items: ticked ?? (value === null ? null : []) });
  return true;
}

let leaving = false;
async function leaveFor(url) {
  if (!readPoints()) return;
  leaving = true;
  await save();
  leaving = savedEdits === edits;
  if (leaving) location.assign(rebased(url));
}

function rebased(address) {
  const url = new URL(address, location);
  url.pathname = url.pathname.replace(/^\/[^/]*/, `/${base}`);
  return url;
}

function toggleComment(text) {
  const lines = commentLines();
  const toggled = lines.includes(text) ? lines.filter((line) => line !== text) : [...lines, text];
  change({ comment: toggled.join("\n") });
}

// A removed comment keeps its key, so that no key comes to mean another comment.
function showComments(kept) {
  const rows = kept.flatMap(([text, removed], place) => {
    const row = form.querySelector("template").content.cloneNode(true);
    const use = row.querySelector("button");
    use.dataset.key = use.firstChild.textContent = COMMENT_KEYS[place] ?? "";
    use.lastChild.textContent = text;
    use.onclick = () => toggleComment(text);
    return removed ? [] : [row];
  });
  $("comments").replaceChildren(...rows);
  showState();
}

function unlock() {
  form.querySelector("fieldset").disabled = false;
  $("locked")?.remove();
}

function restoreDraft() {
  const draft = withStorage((it) => JSON.parse(it.getItem(draftKey)));
  if (!draft) return;
  const same = (key) => JSON.stringify(draft.state[key]) === JSON.stringify(state[key]);
  // The second half of a version stands for the answer and the rubric, to which ticks belong.
  const fits = draft.version.split("-")[1] === version.split("-")[1];
  if (same("comment") && (!fits || (same("items") && same("points")))) return dropDraft();
  unlock();
  undecided = draft.version !== version;
  const stored = $("state").textContent;
  change(fits ? draft.state : { comment: draft.state.comment });
  if (!undecided) return;
  withStorage((it) => it.setItem(draftKey, JSON.stringify(draft)));
  const message = `Your draft is restored, but the page has changed since. What is stored: ${stored}.`;
  showTrouble({ conflict: true, version, message });
}

for (const box of boxes) {
  box.onchange = () => {
    const items = places((it) => it.checked);
    change({ items: items.length ? items : null, points: null });
  };
}
for (const link of document.links) {
  link.onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey || link.target) return;
    event.preventDefault();
    leaveFor(link.href);
  };
}
comment.oninput = () => change({ comment: comment.value }, TYPING_PAUSE_MS);
points.onchange = readPoints;
form.onsubmit = (event) => event.preventDefault();
$("full").onclick = () => change({ items: places((box) => box.value > 0), points: null });
$("zero").onclick = () => change(zero());
$("unmark").onclick = () => change({ items: null, points: null });
$("undo").onclick = () => {
  typing = false;
  if (past.length) become(past.pop());
};
$("keep").onclick = () =>
  send(`${question}/keep`, { text: commentLines().at(-1) ?? "" }).then(showComments, showTrouble);
$("unlock")?.addEventListener("click", unlock);
$("confirm")?.addEventListener("click", () => become(state));
$("retry").onclick = () => {
  $("trouble").hidden = true;
  if (readPoints()) save();
};
$("overwrite").onclick = () => {
  [version, undecided] = [theirVersion, false];
  save();
};
$("refresh").onclick = () => {
  savedEdits = edits;
  location.reload();
};
$("reload").onclick = () => {
  dropDraft();
  $("refresh").click();
};
$("number").onchange = ({ target }) => {
  const url = new URL(target.dataset.go, location);
  url.searchParams.set("number", target.value);
  leaveFor(url);
};

addEventListener("keydown", (event) => {
  if (event.isComposing) return;
  const inLine = event.target.matches("input[inputmode]");
  if (event.key === "Escape" || (event.key === "Enter" && inLine)) return event.target.blur();
  if (inLine || event.target === comment || event.repeat) return;
  // A key meant for the next answer must not change this one while that is loading.
  if (leaving || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase();
  const control = [...document.querySelectorAll("[data-key]")].find((it) => it.dataset.key === key);
  if (!control) return;
  event.preventDefault();
  if (control.closest("fieldset:disabled")) $("locked").className = "notice";
  else control.click();
});
addEventListener("beforeunload", (event) => {
  if (savedEdits !== edits) event.preventDefault();
});
addEventListener("pageshow", (event) => event.persisted && location.reload());
new BroadcastChannel("marking").onmessage = ({ data }) => {
  base = data;
  history.replaceState(null, "", rebased(location));
  save();
};
setInterval(async () => {
  const { company } = await send(`${path}/here`, {}).catch(() => ({}));
  $("company").hidden = !company;
  $("company").firstElementChild.textContent = company ?? "";
}, REPORT_MS);

showComments(JSON.parse($("comments").dataset.texts));
restoreDraft();
