// Draws a description of a chart with Bokeh. A description has a `title`, the axes `x` and `y`, and any of:
//   clouds  [{ items, x, y, color, size, alpha, marker, ring }], where x, y and marker are functions of an item
//   lines   [{ x, y, color, width, alpha }]       bars   [{ left, right, bottom, top, color }]
//   labels  [{ x, y, text }], placed by their points; texts [{ x, y, text }], set above theirs
//   image   { rows, columns, color(row, column) }  legend [{ label, color, marker }]
//   tip(item), click(item), select(items), and pick(x, y), which gives the item where there are no clouds
//   notes   sentences that a saved figure bears under its legend, and `name`, the words of its file's name
// An axis has a `label` and a `range`, and may have `ticks` ([position, text]) or stand for `powers` of ten.

const [UP, DOWN, GREEN, GREY, PALE, INK] = ["#D55E00", "#0072B2", "#009E73", "#9A9A9A", "#D5D5D5", "#1C2024"];
const KEYS = {
  circle: "●",
  square: "■",
  triangle: "▲",
  diamond: "◆",
  inverted_triangle: "▼",
  plus: "✚",
  hex: "⬢",
  star: "★",
  dash: "━",
  ring: "○",
};
const MARKERS = Object.keys(KEYS).slice(0, -2);
const LINE = 16; // pixels
const CELL = 2; // pixels. Of a large cloud, one point a cell is drawn; all can be pointed at and selected.
const THINNED_FROM = 1500;
const colorOf = (level) => data.colors[level % data.colors.length];

// In an axis label, Bokeh takes text between $$, \[ \] or \( \) for a formula, unless an unseen space parts the signs.
const literal = (text) => text.replace(/\$(?=\$)|\\(?=[[(])/g, "$&\u200b");

function padded(values, share = 0.05, least = 0) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) {
    if (Number.isFinite(value)) [low, high] = [Math.min(low, value), Math.max(high, value)];
  }
  if (low > high) return [0, 1];
  const margin = Math.max(share * (high - low), (least - (high - low)) / 2, low === high ? 0.5 : 0);
  return [low - margin, high + margin];
}

function powerTicks([low, high], most) {
  const digits = high - low > 2.3 ? [1] : high - low > 0.65 ? [1, 2, 5] : [1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 9];
  const powers = range(Math.ceil(high - low) + 1).map((step) => Math.floor(low) + step);
  const values = powers
    .filter((power) => power % Math.ceil((high - low) / most) === 0)
    .flatMap((power) => digits.map((digit) => digit * 10 ** power));
  const text = (value) =>
    value >= 1e6 || value < 1e-4 ? rounded(value, 2).toExponential().replace("+", "") : countText(value);
  return values.map((value) => [Math.log10(value), text(value)]).filter(([at]) => at >= low && at <= high);
}

// Names along an axis of so many pixels; none where they would cover each other.
function nameTicks(names, pixels, most) {
  return pixels / names.length < 8 ? [] : names.map((name, place) => [place, short(name, most)]);
}

function wrapped(text, pixels, size = 15) {
  const lines = [""];
  for (const word of text.split(/\s+/)) {
    if (lines.at(-1) && textWidth(`${lines.at(-1)} ${word}`, size) > pixels) lines.push("");
    lines.push(`${lines.pop()} ${short(word, Math.floor(pixels / 8.5))}`.trim());
  }
  return lines;
}

// The title and the legend, as [pixels across, line, text, colour, font style]. Bokeh's own take long to lay out.
function heading({ title, legend = [] }, notes, width) {
  const texts = wrapped(title, width).map((text, line) => [0, line, text, INK, "bold"]);
  let [left, line] = [0, texts.length];
  for (const { label, color, marker = "circle" } of legend) {
    const text = short(label, 64);
    if (left && left + 13 + textWidth(text) > width) [left, line] = [0, line + 1];
    const parts = textWidth(text) > width ? wrapped(text, width, 11.5) : [text];
    texts.push([left, line, KEYS[marker], color, "normal"]);
    texts.push(...parts.map((part, place) => [left + 13, line + place, part, INK, "normal"]));
    [left, line] = [left + 25 + textWidth(text), line + parts.length - 1];
  }
  for (const text of notes.flatMap((note) => wrapped(note, width, 11.5)))
    texts.push([0, texts.at(-1)[1] + 1, text, "#565D66", "normal"]);
  return texts;
}

const FIELDS = {
  image_rgba: ["image", "x", "y", "dw", "dh"],
  quad: ["left", "right", "bottom", "top", "fill_color"],
  multi_line: ["xs", "ys", "line_color", "line_width", "line_alpha"],
  scatter: ["x", "y", "size", "marker", "fill_color", "fill_alpha", "line_color", "line_alpha", "line_width"],
  over: ["xs", "ys", "line_color", "line_width", "line_alpha"],
  text: ["x", "y", "text", "text_align", "text_baseline"],
  heading: ["x", "y", "text", "text_color", "text_font_style", "text_font_size"],
};
const GLYPHS = { over: "multi_line", heading: "text" };
const STYLES = {
  quad: { line_color: null },
  heading: { level: "annotation", text_font: FONT },
  text: {
    text_font: FONT,
    text_font_size: "11px",
    text_color: INK,
    background_fill_color: "white",
    background_fill_alpha: 0.7,
  },
};

class Chart {
  constructor(backend = "canvas") {
    const ranges = { x_range: new Bokeh.Range1d(), y_range: new Bokeh.Range1d() };
    const plot = Bokeh.Plotting.figure({
      ...ranges,
      tools: [],
      toolbar_location: null,
      title: null,
      output_backend: backend,
      outline_line_color: null,
      lod_threshold: null,
    });
    Object.assign(this, { plot, glyphs: {}, settings: {} });
    for (const [kind, names] of Object.entries(FIELDS)) {
      const source = new Bokeh.ColumnDataSource({ data: Object.fromEntries(names.map((name) => [name, []])) });
      const fields = Object.fromEntries(names.map((field) => [field, { field }]));
      this.glyphs[kind] = plot[GLYPHS[kind] ?? kind]({ source, ...fields, ...STYLES[kind] });
    }
    for (const grid of plot.center) grid.visible = false;
    for (const axis of [plot.below[0], plot.left[0]]) {
      axis.setv({
        axis_label_text_font: FONT,
        major_label_text_font: FONT,
        axis_label_text_font_style: "normal",
        axis_label_text_font_size: "12px",
        minor_tick_line_color: null,
        major_tick_in: 0,
        major_tick_out: 4,
      });
    }
  }

  // Rows hold the values of FIELDS[kind].
  fill(kind, rows) {
    const source = this.glyphs[kind].data_source;
    const column = (i) => {
      const values = rows.map((row) => row[i]);
      if (kind === "scatter" && FIELDS[kind][i].endsWith("color")) return colorColumn(values);
      return typeof values[0] === "number" ? new Float64Array(values) : values;
    };
    if (rows.length || source.get_length())
      source.data = Object.fromEntries(FIELDS[kind].map((name, i) => [name, column(i)]));
  }

  draw(spec, width, zoom, notes = []) {
    const [x, y] = ["x", "y"].map((name) => {
      const axis = { ...spec[name], ...(zoom && { range: zoom[name] }) };
      return axis.powers
        ? { ...axis, ticks: powerTicks(axis.range, name === "x" ? Math.min(6.5, (width - 92) / 56) : 6.5) }
        : axis;
    });
    const widest = (ticks) => Math.max(0, ...ticks.map(([, text]) => textWidth(text)));
    const left = Math.ceil(Math.max(y.ticks ? widest(y.ticks) : 0, 42) + 34);
    const frame = (this.frame = {
      x: x.range,
      y: y.range,
      width: Math.max(width - left - 16, 60),
      height: spec.height ?? 300,
    });
    const spans = (x.ticks ?? [])
      .map(([at, text]) => [this.pixel("x", at), textWidth(text) / 2 + 1.5])
      .sort((a, b) => a[0] - b[0]);
    const isUpright = !x.powers && spans.some(([at, reach], i) => i && at - reach < spans[i - 1][0] + spans[i - 1][1]);
    const texts = heading(spec, notes, frame.width);
    // A heading keeps the room that it once had, since another height means a new layout and a second painting.
    this.headingLines = Math.max(this.headingLines ?? spec.headingLines ?? 0, texts.at(-1)[1] + 1);
    const top = LINE * this.headingLines + 10;
    const bottom = Math.ceil(isUpright ? widest(x.ticks) : 12) + (x.label ? 36 : 16);
    const borders = { min_border_left: left, min_border_right: 16, min_border_top: top, min_border_bottom: bottom };
    this.plot.setv({ width: left + frame.width + 16, height: top + frame.height + bottom, ...borders });
    this.fill(
      "heading",
      texts.map(([across, line, text, color, style]) => {
        const place = [this.value("x", across), this.value("y", frame.height + top - 2 - LINE * (line + 1))];
        return [...place, text, color, style, style === "bold" ? "13px" : "11px"];
      }),
    );
    this.setAxis("x", this.plot.below[0], x, isUpright);
    this.setAxis("y", this.plot.left[0], y, false);
    this.fill("image_rgba", spec.image ? [imageRow(spec.image)] : []);
    this.fill(
      "quad",
      (spec.bars ?? []).map((bar) => [bar.left, bar.right, bar.bottom ?? 0, bar.top, bar.color]),
    );
    this.drawPoints(spec);
  }

  pixel(axis, value) {
    const [low, high] = this.frame[axis];
    return ((value - low) / (high - low)) * (axis === "x" ? this.frame.width : this.frame.height);
  }

  value(axis, pixel) {
    const [low, high] = this.frame[axis];
    return low + (pixel / (axis === "x" ? this.frame.width : this.frame.height)) * (high - low);
  }

  setAxis(name, axis, { label = "", range: [start, end], ticks }, isUpright) {
    this.plot[`${name}_range`].setv({ start, end });
    // A new layout is slow, so only what changed is set.
    const settings = JSON.stringify([label, ticks, isUpright]);
    if (this.settings[name] === settings) return;
    this.settings[name] = settings;
    const texts = new Map(ticks);
    axis.setv({
      axis_label: literal(short(label, 60)),
      ticker: ticks
        ? new Bokeh.FixedTicker({ ticks: ticks.map(([at]) => at) })
        : new Bokeh.BasicTicker({ desired_num_ticks: 5 }),
      formatter: Object.assign(
        new Bokeh.BasicTickFormatter(),
        ticks && { doFormat: (places) => places.map((at) => texts.get(at) ?? "") },
      ),
      major_label_orientation: isUpright ? "vertical" : "horizontal",
    });
  }

  drawPoints({ clouds = [], lines = [], labels = [], texts = [], ringsLabelled }) {
    const {
      width,
      height,
      x: [x0, x1],
      y: [y0, y1],
    } = this.frame;
    const [xScale, yScale] = [width / (x1 - x0), height / (y1 - y0)];
    const [across, down] = [Math.ceil(width / CELL) + 1, Math.ceil(height / CELL) + 1];
    const cells = new Uint16Array(across * down); // the last cloud that has a point there
    const points = [];
    clouds.forEach(({ items, x, y, color = INK, size = 7, alpha = 1, marker = () => "circle", ring = 0 }, place) => {
      for (const item of items) {
        const left = (x(item) - x0) * xScale;
        const up = (y(item) - y0) * yScale;
        if (!(left >= 0 && left <= width && up >= 0 && up <= height)) continue;
        const cell = Math.floor(up / CELL) * across + Math.floor(left / CELL);
        if (cells[cell] === place + 1 && items.length > THINNED_FROM) continue;
        cells[cell] = place + 1;
        points.push([x(item), y(item), size, marker(item), color, ring ? 0 : alpha, color, ring ? alpha : 0, ring]);
      }
    });
    const crowd = (box) => {
      const [left, bottom, right, top] = box.map((edge) => Math.max(0, Math.floor(edge / CELL)));
      let count = 0;
      for (let row = bottom; row <= top; row++)
        for (let column = left; column <= right; column++) count += cells[row * across + column] > 0;
      return count;
    };
    const inPixels = labels.map(({ x, y, text }) => ({
      x: this.pixel("x", x),
      y: this.pixel("y", y),
      text: short(text, 24),
    }));
    const placed = placeLabels(
      inPixels.filter(({ x, y }) => x >= 0 && x <= width && y >= 0 && y <= height),
      width,
      height,
      crowd,
    );
    const leaders = placed.map(({ from, to }) => ({
      x: [from[0], to[0]].map((at) => this.value("x", at)),
      y: [from[1], to[1]].map((at) => this.value("y", at)),
      width: 0.6,
    }));
    if (ringsLabelled) points.push(...leaders.map(({ x, y }) => [x[0], y[0], 7, "circle", INK, 0, INK, 1, 0.8]));
    const lineRow = ({ x, y, color = INK, width = 1, alpha = 1 }) => [x, y, color, width, alpha];
    this.fill("scatter", points);
    this.fill("multi_line", lines.filter(({ isBehind }) => isBehind).map(lineRow));
    this.fill("over", [...lines.filter(({ isBehind }) => !isBehind), ...leaders].map(lineRow));
    this.fill("text", [
      ...placed.map(({ text, left, to }) => [this.value("x", left), this.value("y", to[1]), text, "left", "middle"]),
      ...texts.map(({ x, y, text }) => [x, y, text, "center", "bottom"]),
    ]);
  }
}

// Bokeh would parse the colour of each point anew, which takes as long as painting it.
function colorColumn(colors) {
  const { color2rgba, encode_rgba } = Bokeh.require("core/util/color");
  const codes = new Map([...new Set(colors)].map((color) => [color, encode_rgba(color2rgba(color))]));
  const column = new Uint32Array(colors.map((color) => codes.get(color)));
  return Bokeh.require("core/util/ndarray").ndarray(column, { dtype: "uint32", shape: [colors.length] });
}

// Cell (row, column) is centred on x = column and y = row.
function imageRow({ rows, columns, color }) {
  const pixels = new Uint32Array(rows * columns);
  for (let cell = 0; cell < pixels.length; cell++) pixels[cell] = color(Math.floor(cell / columns), cell % columns);
  const image = Bokeh.require("core/util/ndarray").ndarray(pixels, { dtype: "uint32", shape: [rows, columns] });
  return [image, -0.5, -0.5, columns, rows];
}

// For a share from 0 to 1, a mixture of these colours: as CSS, and as the pixel of an image.
function colorScale(...colors) {
  const channels = colors.map((color) => [1, 3, 5].map((start) => parseInt(color.slice(start, start + 2), 16)));
  const steps = range(101).map((step) => {
    const place = (step / 100) * (colors.length - 1);
    const [low, high] = [channels[Math.floor(place)], channels[Math.ceil(place)]];
    return low.map((value, channel) => Math.round(value + (high[channel] - value) * (place % 1)));
  });
  const at = (share) => steps[Math.round(100 * Math.min(Math.max(share || 0, 0), 1))];
  return {
    css: (share) => `rgb(${at(share).join()})`,
    pixel: (share) => at(share).reduceRight((pixel, channel) => pixel * 256 + channel, 255),
  };
}
