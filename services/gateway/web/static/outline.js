// Dragging a point of the outline bends the stretch around it. Each change is scored by the server.
import { shownIn } from "./forms.js";

const POINTS_PER_HANDLE = 12, BEND_POINTS = 8, KEY_STEP = 2;
const KEYS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const editor = document.getElementById("editor"), svg = editor.querySelector("svg");
const [save, undo, score] = ["save", "undo", "new-score"].map((id) => document.getElementById(id));
const show = shownIn(score);
const { outlines, cusps, back } = JSON.parse(editor.dataset.points);
const redraws = [];
let cuspsMoved = false, pause;

function add(tag, attributes) {
  const element = svg.appendChild(document.createElementNS(svg.namespaceURI, tag));
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

function correction() {
  const mapped = (points) => points.map(([x, y]) => back.map(([a, b, c]) => Math.max(0, a * x + b * y + c)));
  return { outlines: outlines.map(mapped), cusps: cuspsMoved ? mapped(cusps) : null };
}

function handle(point, label, kind, moveBy) {
  const dot = add("circle", { r: kind ? 8 : 5, class: kind, tabindex: 0, role: "button", "aria-label": label });
  redraws.push(() => (dot.setAttribute("cx", point[0]), dot.setAttribute("cy", point[1])));
  const move = (x, y) => {
    moveBy(x, y);
    for (const redraw of redraws) redraw();
    save.disabled = undo.disabled = false;
    clearTimeout(pause);
    pause = setTimeout(() => show(editor.dataset.preview, correction()), 200);
  };
  dot.onpointerdown = (event) => dot.setPointerCapture(event.pointerId);
  dot.onpointermove = (event) => {
    if (!dot.hasPointerCapture(event.pointerId)) return;
    const place = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
    move(place.x - point[0], place.y - point[1]);
  };
  dot.onkeydown = (event) => {
    if (!KEYS[event.key]) return;
    event.preventDefault();
    move(...KEYS[event.key].map((step) => step * KEY_STEP));
  };
}

for (const outline of outlines) {
  const drawn = () => `M${outline.join(" ")}Z`;
  add("path", { class: "first", d: drawn() });
  const path = add("path", {});
  redraws.push(() => path.setAttribute("d", drawn()));
  for (let at = 0; at < outline.length; at += POINTS_PER_HANDLE) {
    handle(outline[at], `Outline point ${at / POINTS_PER_HANDLE + 1}`, "", (x, y) => {
      outline.forEach((point, other) => {
        const apart = Math.min(Math.abs(other - at), outline.length - Math.abs(other - at));
        const share = Math.exp(-((apart / BEND_POINTS) ** 2));
        point[0] += share * x;
        point[1] += share * y;
      });
    });
  }
}
cusps.forEach((cusp, at) => {
  handle(cusp, `Cusp ${at + 1}`, "cusp", (x, y) => {
    cuspsMoved = true;
    cusp[0] += x;
    cusp[1] += y;
  });
});
for (const redraw of redraws) redraw();
svg.querySelector("circle").setAttribute("aria-keyshortcuts", "E");

save.onclick = () => {
  clearTimeout(pause);
  show(editor.dataset.save, correction());
};
undo.onclick = () => location.reload();
