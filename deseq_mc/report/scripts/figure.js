// A chart on the page: redrawn when it is out of date, pointed at, dragged over and saved.

const REACH = 10; // pixels from a point, within which it is meant
const PNG_SCALE = 3;
const NARROWEST_SAVED = 600; // pixels
const PROMISE_TURNS = 500;
const figures = {};
const outdated = new Set();
let drawing = null;

// The figures in view are drawn at once. The others follow one by one.
function redraw(...ids) {
  for (const id of ids) if (figures[id]) outdated.add(figures[id]);
  document.body.ariaBusy = true;
  clearTimeout(drawing);
  const shown = Promise.all([...outdated].filter(isInView).map((figure) => figure.draw()));
  drawing = setTimeout(drawNext, 250);
  return shown;
}

function isInView({ node }) {
  const { top, bottom } = (node.hidden ? node.parentNode : node).getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

async function drawNext() {
  const turn = drawing;
  await ([...outdated].find(isInView) ?? [...outdated][0])?.draw();
  await new Promise(requestAnimationFrame);
  if (turn !== drawing) return;
  if (outdated.size) drawing = setTimeout(drawNext);
  else document.body.ariaBusy = false;
}

// Bokeh paints at the next frame, and printing waits for none. What is folded away on the screen is printed too.
function prepareForPrinting() {
  const folded = all("details:not([open], .screen-only)");
  for (const details of folded) details.open = true;
  let isPrinting = true;
  const restore = () => {
    isPrinting = false;
    for (const details of folded) details.open = false;
    for (const copy of all("canvas.on-paper")) copy.remove();
  };
  addEventListener("afterprint", restore, { once: true });
  // Chromium lets promises run before it prints. Firefox does not, and prints a notice for a figure that was out of date.
  for (const figure of Object.values(figures)) {
    if (outdated.has(figure)) figure.draw().then(() => isPrinting && figure.copyForPaper());
    else figure.copyForPaper();
  }
}

// So that no browser has a figure out of date when the keyboard asks for a print.
async function printWhenDrawn(event) {
  if (event.key !== "p" || !(event.ctrlKey || event.metaKey) || event.shiftKey || !outdated.size) return;
  event.preventDefault();
  await Promise.all([...outdated].map((figure) => figure.draw()));
  print();
}

function startFigures() {
  const hideTip = () => (byId("tip").hidden = true);
  addEventListener("beforeprint", prepareForPrinting);
  addEventListener("keydown", printWhenDrawn);
  // A finger never leaves a chart as a mouse does.
  addEventListener("pointerdown", hideTip, true);
  addEventListener("scroll", hideTip, true);
}

class Figure {
  // `describe(width)` gives the description of the chart, or nothing if there is none to show.
  constructor(id, describe) {
    Object.assign(this, { node: byId(id), describe, zoom: null });
    this.holder = this.node.querySelector(".chart");
    this.reset = button("Reset zoom", () => this.zoomTo(null), { hidden: "" });
    this.node
      .querySelector(".tools")
      .append(
        this.reset,
        ...["PNG", "SVG"].map((format) => button(format, () => this.save(format), { title: `Save as ${format}` })),
      );
    this.holder.onpointermove = (event) => this.point(event);
    this.holder.onpointerleave = () => (byId("tip").hidden = true);
    this.holder.onpointerdown = (event) => (this.pressed = event);
    this.holder.onclick = (event) => {
      const item = this.point(event);
      if (item !== null && Math.hypot(event.x - this.pressed.x, event.y - this.pressed.y) < 4) this.spec.click?.(item);
    };
    new ResizeObserver(
      () =>
        this.width &&
        this.holder.clientWidth &&
        this.holder.clientWidth !== this.width &&
        !matchMedia("print").matches &&
        redraw(id),
    ).observe(this.holder);
    outdated.add((figures[id] = this));
  }

  // Paper gets a copy of the picture, since Bokeh wipes its own whenever the layout changes.
  copyForPaper() {
    if (this.node.hidden || !this.view) return;
    this.view.invalidate_layout();
    const { canvas } = this.view.export("png");
    canvas.className = "on-paper";
    canvas.style = `width: ${this.width}px`;
    this.node.prepend(canvas);
  }

  async draw() {
    outdated.delete(this);
    this.node.hidden = false;
    this.width = this.holder.clientWidth;
    const spec = this.width ? this.describe(this.width) : null;
    this.node.hidden = this.width > 0 && !spec;
    if (!spec) return;
    const subject = (each) => [each?.title, each?.x.label, each?.y.label].join();
    if (subject(spec) !== subject(this.spec)) this.zoom = null;
    this.spec = spec;
    this.reset.hidden = !this.zoom;
    Object.assign(this.holder, { role: "img", ariaLabel: spec.title });
    (this.chart ??= new Chart()).draw(spec, this.width, this.zoom);
    await (this.showing ??= this.show());
    // Bokeh takes in new numbers through a chain of promises, and offers no way to wait for them but a frame.
    for (let turn = 0; turn < PROMISE_TURNS; turn++) await null;
  }

  async show() {
    // On a touch screen, dragging must scroll the page.
    if (this.spec.zooms && !matchMedia("(hover: none)").matches) {
      this.chart.plot.add_tools(new Bokeh.BoxSelectTool({ renderers: [] }));
      this.chart.plot.on_event("selectiongeometry", ({ geometry, final }) => final && this.dragged(geometry));
    }
    this.view = await Bokeh.Plotting.show(this.chart.plot, this.holder);
  }

  zoomTo(zoom) {
    this.zoom = zoom;
    redraw(this.node.id);
  }

  dragged({ x0, x1, y0, y1 }) {
    const [x, y] = [
      [x0, x1],
      [y0, y1],
    ].map((ends) => ends.sort((a, b) => a - b));
    if (!(x[0] < x[1] && y[0] < y[1])) return;
    if (this.spec.select && byId("drag").value === "select") this.spec.select([...x, ...y]);
    else this.zoomTo({ x, y });
  }

  // The frame's lower left corner in the window.
  origin() {
    const [{ left, top }, frame] = [this.view.el.getBoundingClientRect(), this.view.frame.bbox];
    return [left + frame.left, top + frame.bottom];
  }

  // The nearest point; of several as near, the one on top.
  itemAt(left, up) {
    const { chart, spec } = this;
    if (left < 0 || up < 0 || left > chart.frame.width || up > chart.frame.height) return null;
    if (spec.pick) return spec.pick(chart.value("x", left), chart.value("y", up)) ?? null;
    let [nearest, least] = [null, REACH ** 2];
    for (const { items, x, y } of spec.clouds ?? []) {
      least += 2;
      for (const item of items) {
        const distance = (chart.pixel("x", x(item)) - left) ** 2 + (chart.pixel("y", y(item)) - up) ** 2;
        if (distance < least) [nearest, least] = [item, distance];
      }
    }
    return nearest;
  }

  point(event) {
    if (!this.view || !this.spec.tip) return null;
    const [left, bottom] = this.origin();
    const [item, tip] = [this.itemAt(event.x - left, bottom - event.y), byId("tip")];
    tip.hidden = item === null;
    if (item === null) return null;
    tip.textContent = this.spec.tip(item);
    clearTimeout(tip.closing);
    if (matchMedia("(hover: none)").matches) tip.closing = setTimeout(() => (tip.hidden = true), 4000);
    tip.style.left = "0";
    tip.style.left = `${Math.max(0, Math.min(event.x + 14, innerWidth - tip.offsetWidth - 20))}px`;
    tip.style.top = `${Math.min(event.y + 14, innerHeight - tip.offsetHeight)}px`;
    return item;
  }

  // Drawn anew as SVG, from which the PNG is made large enough to print.
  async save(format) {
    const [chart, holder] = [new Chart("svg"), element("div", { style: "position: fixed; left: -9999px; top: 0" })];
    document.body.append(holder);
    const width = Math.max(this.width, NARROWEST_SAVED);
    const spec = this.describe(width);
    const notes = [...(spec.notes ?? []), this.zoom && "Zoomed in, so some points are not shown.", data.title];
    chart.draw(spec, width, this.zoom, notes.filter(Boolean));
    const view = await Bokeh.Plotting.show(chart.plot, holder);
    await view.ready;
    const root = view.export("svg").ctx.get_svg();
    for (const unseen of root.querySelectorAll('[fill="none"][stroke-opacity="0"]')) unseen.remove();
    root.style.imageRendering = "pixelated"; // for the cells of a heat map
    const svg = new XMLSerializer().serializeToString(root);
    const name = fileName([...(spec.name ?? [spec.title]), this.zoom && "zoomed"], format.toLowerCase());
    view.remove();
    holder.remove();
    download(format === "SVG" ? new Blob([svg], { type: "image/svg+xml" }) : await asPng(svg), name);
  }
}

async function asPng(svg) {
  const image = element("img", { src: `data:image/svg+xml,${encodeURIComponent(svg)}` });
  await image.decode();
  const canvas = element("canvas", { width: PNG_SCALE * image.width, height: PNG_SCALE * image.height });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise((resolve) => canvas.toBlob(resolve));
}
