// Hands this start's address to pages that a restart has cut off, and lists unsaved drafts.
const base = location.pathname.split("/")[1];
new BroadcastChannel("marking").postMessage(base);

function listDrafts() {
  const notice = document.getElementById("drafts");
  const prefix = `draft ${document.querySelector("[data-set]").dataset.set} `;
  const links = Object.keys(localStorage).filter((key) => key.startsWith(prefix)).map((key) => {
    const path = key.slice(prefix.length);
    return Object.assign(document.createElement("a"), {
      href: `/${base}/${path}`,
      textContent: `An answer to ${path.split("/")[0]}`,
    });
  });
  notice.replaceChildren(notice.firstChild, ...links);
  notice.hidden = !links.length;
}
listDrafts();
addEventListener("storage", listDrafts);
