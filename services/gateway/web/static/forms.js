// Forms are sent by script, so that an error appears beside its field and all that was typed or chosen stays.
const token = document.querySelector('meta[name="form-token"]').content;
const OFFLINE = { detail: "The service cannot be reached. Nothing is lost: check your connection, and try again." };

// Resolves with {html}, {go} or a problem.
export function send(url, body, onProgress) {
  return new Promise((resolve) => {
    const request = new XMLHttpRequest();
    request.open("POST", url);
    request.setRequestHeader("X-Form-Token", token);
    if (!(body instanceof FormData)) request.setRequestHeader("Content-Type", "application/json");
    if (onProgress) request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    request.onerror = () => resolve(OFFLINE);
    request.onload = () => {
      const isJson = request.getResponseHeader("Content-Type")?.includes("json");
      resolve(isJson ? JSON.parse(request.response) : request.status < 300 ? { html: request.response } : OFFLINE);
    };
    request.send(body instanceof FormData ? body : JSON.stringify(body));
  });
}

// Shows the answer to the latest request only, since answers may come out of order.
export function shownIn(place) {
  let asked = 0;
  return async (url, body) => {
    const own = ++asked;
    const answer = await send(url, body);
    if (own !== asked) return;
    if (answer.go) location.assign(answer.go);
    else if (answer.html) place.innerHTML = answer.html;
    else place.replaceChildren(message(answer.detail));
  };
}

function message(text) {
  return Object.assign(document.createElement("p"), { className: "error", role: "alert", textContent: text });
}

function showProblem(form, problem) {
  const placed = Object.entries(problem.errors ?? {}).flatMap(([name, text]) => {
    const input = form.querySelector(`[name="${CSS.escape(name)}"]:not([type="hidden"])`);
    if (!input) return [];
    input.closest(".field").append(Object.assign(message(text), { id: `${name}-error` }));
    input.setAttribute("aria-invalid", "true");
    input.setAttribute("aria-errormessage", `${name}-error`);
    return [input];
  });
  if (placed.length) placed[0].focus();
  else form.append(message(problem.detail));
}

export async function submit(form, data = new FormData(form)) {
  if (form.ariaBusy === "true" || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
  for (const old of form.querySelectorAll(".error")) old.remove();
  for (const input of form.querySelectorAll("[aria-invalid]")) input.removeAttribute("aria-invalid");
  for (const input of form.querySelectorAll('[type="datetime-local"]')) {
    if (input.value && input.checkVisibility()) data.set(input.name, new Date(input.value).toISOString());
    else data.delete(input.name);
  }
  const bar = Object.assign(document.createElement("progress"), { ariaLabel: "Sending" });
  if (form.querySelector('[type="file"]')) form.append(bar);
  form.ariaBusy = "true";
  const answer = await send(form.getAttribute("action"), data, (share) => (bar.value = share));
  if (answer.go) return location.assign(answer.go);
  form.ariaBusy = "false";
  bar.remove();
  if (!answer.html) return showProblem(form, answer);
  const place = document.getElementById(form.dataset.into);
  place.innerHTML = answer.html;
  place.scrollIntoView({ block: "nearest" });
}
