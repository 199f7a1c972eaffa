// Saves each change at once and in order, and leaves the page only when all of them are saved.
const COMMENT_KEYS = "qwertyuiop";
const TYPING_PAUSE_MS = 400;
const PATIENCE_MS = 15000;

const $ = (id) => document.getElementById(id);
const form = $("mark"), comment = $("comment"), points = $("points");
const boxes = [...form.querySelectorAll("[type=checkbox]")];
let version = form.dataset.version, theirVersion = null;
let edits = 0, savedEdits = 0, queue = Promise.resolve(), timer;

async function send(url, method, body) {
  const reply = await fetch(url, {
    method,
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(PATIENCE_MS),
  }).catch(() => {
    throw new Error("There is no reply from grade mark. Is it still running?");
  });
  if (reply.ok) return reply.json();
  if (reply.status === 409) throw { conflict: true, ...(await reply.json()) };
  throw new Error(await reply.text());
}

function showState(text, look) {
  $("state").textContent = text;
  $("state").className = look;
}

function showTrouble(error) {
  theirVersion = error.version;
  $("trouble").firstElementChild.textContent = error.message;
  $("trouble").hidden = false;
  $("retry").hidden = Boolean(error.conflict);
  $("overwrite").hidden = !theirVersion;
  $("trouble").scrollIntoView({ block: "nearest" });
}

async function saveLatest() {
  if (savedEdits === edits) return;
  const sent = edits;
  try {
    if (!points.validity.valid) throw new Error(`Points go from 0 to ${points.max}.`);
    const saved = await send(location.pathname, "POST", {
      version,
      attempt: Number(form.dataset.attempt),
      items: boxes.filter((box) => box.checked).map((box) => Number(box.value)),
      points: points.value === "" ? null : points.valueAsNumber,
      comment: comment.value,
    });
    version = saved.version;
    savedEdits = sent;
    $("score").textContent = saved.points;
    $("done").textContent = document.querySelector("progress").value = saved.done;
    $("trouble").hidden = true;
    $("outdated")?.remove();
    if (savedEdits === edits) showState("Saved", "good");
  } catch (error) {
    showState("Not saved", "bad");
    showTrouble(error);
  }
}

function save() {
  clearTimeout(timer);
  return (queue = queue.then(saveLatest));
}

function edited(pause = 0) {
  edits += 1;
  showState("Saving…", "faint");
  showPressed();
  clearTimeout(timer);
  timer = setTimeout(save, pause);
}

let leaving = false;
async function leaveFor(url) {
  leaving = true;
  await save();
  leaving = savedEdits === edits;
  if (leaving) location.assign(url);
}

function tickAll(checked) {
  for (const box of boxes) box.checked = checked;
  points.value = "";
  edited();
}

const commentLines = () => (comment.value ? comment.value.trimEnd().split("\n") : []);

function toggleComment(text) {
  const lines = commentLines();
  const toggled = lines.includes(text) ? lines.filter((line) => line !== text) : [...lines, text];
  comment.value = toggled.join("\n");
  edited();
}

function showPressed() {
  for (const text of $("comments").querySelectorAll("span")) {
    text.parentElement.setAttribute("aria-pressed", commentLines().includes(text.textContent));
  }
}

function showComments(texts) {
  const rows = texts.map((text, place) => {
    const row = form.querySelector("template").content.cloneNode(true);
    const [use, forget] = row.querySelectorAll("button");
    use.dataset.key = use.firstChild.textContent = COMMENT_KEYS[place] ?? "";
    use.lastChild.textContent = text;
    use.onclick = () => toggleComment(text);
    forget.onclick = () => changeComments("DELETE", text);
    return row;
  });
  $("comments").replaceChildren(...rows);
  showPressed();
}

function changeComments(method, text) {
  send($("comments").dataset.url, method, { text }).then(showComments, showTrouble);
}

for (const box of boxes) {
  box.onchange = () => {
    points.value = "";
    edited();
  };
}
for (const link of document.links) {
  link.onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    leaveFor(link.href);
  };
}
comment.oninput = points.oninput = () => edited(TYPING_PAUSE_MS);
form.onsubmit = (event) => event.preventDefault();
$("full").onclick = () => tickAll(true);
$("zero").onclick = () => tickAll(false);
$("keep").onclick = () => changeComments("POST", commentLines().at(-1) ?? "");
$("confirm")?.addEventListener("click", () => edited());
$("retry").onclick = () => {
  $("trouble").hidden = true;
  save();
};
$("overwrite").onclick = () => {
  version = theirVersion;
  save();
};
$("reload").onclick = () => {
  savedEdits = edits;
  location.reload();
};
$("number").onchange = ({ target }) => {
  const url = new URL(target.dataset.go, location);
  url.searchParams.set("number", target.value);
  leaveFor(url);
};

addEventListener("keydown", (event) => {
  if (event.key === "Escape") return event.target.blur();
  const typing = event.target.matches("textarea, [type=number]");
  if (typing || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  // A key meant for the next answer must not change this one while that is loading.
  if (leaving) return;
  const key = event.key.toLowerCase();
  const control = [...document.querySelectorAll("[data-key]")].find((it) => it.dataset.key === key);
  if (!control) return;
  event.preventDefault();
  control.click();
});
addEventListener("beforeunload", (event) => {
  if (savedEdits !== edits) event.preventDefault();
});
addEventListener("pageshow", (event) => event.persisted && location.reload());
showComments(JSON.parse($("comments").dataset.texts));
