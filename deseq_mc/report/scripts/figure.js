// A chart on the page: redrawn when it is out of date, pointed at, dragged over and saved.

const REACH = 10; // pixels from a point, within which it is meant
const PNG_SCALE = 3;
const figures = {};
const outdated = new Set();
let drawing = null;

// The figures in view are drawn at once. The others follow one by one, so that they are ready for printing.
function redraw(...ids) {
  for (const id of ids) if (figures[id]) outdated.add(figures[id]);
  document.body.ariaBusy = true;
  clearTimeout(drawing);
  const inView = [...outdated].filter(({ node }) => {
    const { top, bottom } = node.getBoundingClientRect();
    return bottom > 0 && top < innerHeight;
  });
  const shown = Promise.all(inView.map((figure) => figure.draw()));
  drawing = setTimeout(drawNext, 250);
  return shown;
}

async function drawNext() {
  const turn = drawing;
  await [...outdated][0]?.draw();
  await new Promise(requestAnimationFrame);
  if (turn !== drawing) return;
  if (outdated.size) drawing = setTimeout(drawNext);
  else document.body.ariaBusy = false;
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

  async draw() {
    outdated.delete(this);
    this.node.hidden = false;
    this.width = this.holder.clientWidth;
    const spec = this.width ? this.describe(this.width) : null;
    this.node.hidden = this.width > 0 && !spec;
    if (!spec) return;
    if (spec.title !== this.spec?.title) this.zoom = null;
    this.spec = spec;
    this.reset.hidden = !this.zoom;
    this.holder.style.setProperty("--width", this.width);
    Object.assign(this.holder, { role: "img", ariaLabel: spec.title });
    const isNew = !this.chart;
    (this.chart ??= new Chart()).draw(spec, this.width, this.zoom);
    if (!isNew) return;
    // On a touch screen, dragging must scroll the page.
    if (spec.zooms && !matchMedia("(hover: none)").matches) {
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
    if (!this.spec.select || byId("drag").value === "zoom") return this.zoomTo({ x, y });
    const within = (value, [low, high]) => value >= low && value <= high;
    const inside = this.spec.clouds.flatMap((cloud) =>
      cloud.items.filter((item) => within(cloud.x(item), x) && within(cloud.y(item), y)),
    );
    this.spec.select([...new Set(inside)]);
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
    tip.style.left = "0";
    tip.style.left = `${Math.max(0, Math.min(event.x + 14, innerWidth - tip.offsetWidth - 20))}px`;
    tip.style.top = `${Math.min(event.y + 14, innerHeight - tip.offsetHeight)}px`;
    return item;
  }

  // Drawn anew as SVG, from which the PNG is made large enough to print.
  async save(format) {
    const [chart, holder] = [new Chart("svg"), element("div", { style: "position: fixed; left: -9999px; top: 0" })];
    document.body.append(holder);
    chart.draw(this.describe(this.width), this.width, this.zoom);
    const view = await Bokeh.Plotting.show(chart.plot, holder);
    await view.ready;
    const root = view.export("svg").ctx.get_svg();
    for (const unseen of root.querySelectorAll('[fill="none"][stroke-opacity="0"]')) unseen.remove();
    root.style.imageRendering = "pixelated"; // for the cells of a heat map
    const [svg, name] = [
      new XMLSerializer().serializeToString(root),
      `${this.node.id} ${this.spec.title}.${format.toLowerCase()}`,
    ];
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
