import { shownIn, submit } from "./forms.js";

const all = (selector) => document.querySelectorAll(selector);

addEventListener("submit", (event) => {
  if (event.target.method !== "post" || "download" in event.target.dataset) return;
  event.preventDefault();
  submit(event.target);
});
// A page that the back button brings from the browser's cache would send its used form again.
addEventListener("pageshow", (event) => event.persisted && location.reload());

for (const time of all("time")) {
  time.textContent = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
}
for (const input of all("[data-moment]")) {
  const moment = new Date(input.dataset.moment);
  input.value = new Date(moment - moment.getTimezoneOffset() * 60000).toISOString().slice(0, 16);
}
for (const button of all("[data-print]")) button.onclick = () => print();

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  if (event.target.matches("input, textarea, select")) return event.key === "Escape" && event.target.blur();
  const target = document.querySelector(`[aria-keyshortcuts="${CSS.escape(event.key.toUpperCase())}"]`);
  if (!target) return;
  event.preventDefault();
  if (target.matches("a, button")) target.click();
  else target.focus();
});

async function refresh() {
  const waiting = document.querySelector("[data-refresh]");
  if (!waiting) return;
  await new Promise((resolve) => setTimeout(resolve, 700));
  const answer = await fetch(location.href, { headers: { Accept: "text/html" } }).catch(() => null);
  if (answer && answer.status < 429) {
    const now = new DOMParser().parseFromString(await answer.text(), "text/html").querySelector("[data-refresh]");
    if (!now) return location.reload();
    if (now.innerHTML !== waiting.innerHTML) waiting.innerHTML = now.innerHTML;
  }
  refresh();
}
refresh();

for (const rubric of all("textarea[data-preview]")) {
  const show = shownIn(document.getElementById("preview"));
  let pause;
  rubric.oninput = () => {
    clearTimeout(pause);
    const data = new FormData();
    data.set("rubric", rubric.value);
    pause = setTimeout(() => show(rubric.dataset.preview, data), 400);
  };
  rubric.oninput();
}

async function addEntry(data, entry) {
  if (entry.isFile) return data.append("files", await new Promise(entry.file.bind(entry)), entry.fullPath.slice(1));
  const reader = entry.createReader();
  for (let part; (part = await new Promise(reader.readEntries.bind(reader))).length; ) {
    for (const inner of part) await addEntry(data, inner);
  }
}

for (const form of all("form.drop")) {
  form.ondragover = (event) => {
    event.preventDefault();
    form.classList.add("over");
  };
  form.ondragleave = () => form.classList.remove("over");
  form.ondrop = async (event) => {
    event.preventDefault();
    form.ondragleave();
    const data = new FormData(form);
    data.delete("files");
    const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
    for (const entry of entries) await addEntry(data, entry);
    submit(form, data);
  };
}
