// The one script that stands in the page as text. It unpacks the library, the other scripts and the numbers.

let data;

function unpack(piece) {
  const text = atob(piece.textContent);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate")));
}

async function unpackColumn(piece, { width, origin, steps }) {
  const planes = new Uint8Array(await unpack(piece).arrayBuffer());
  const length = planes.length / width;
  const values =
    width === 1 ? planes : new (width === 2 ? Uint16Array : width <= 4 ? Uint32Array : Float64Array)(length);
  for (let byte = 0; width > 1 && byte < width; byte++) {
    const [plane, weight] = [planes.subarray(byte * length), 256 ** byte];
    for (let i = 0; i < length; i++) values[i] += plane[i] * weight;
  }
  return steps ? new Float64Array(values).map((value) => (value ? (value + origin) / steps : NaN)) : values;
}

// Each reference to a piece gives way to its column.
function withColumns(holder, columns) {
  const isNested = (value) => typeof value === "object" && value !== null;
  return Object.entries(holder).flatMap(([key, value]) => {
    if (!isNested(value) || (Array.isArray(value) && !value.some(isNested))) return [];
    if (!("piece" in value && "width" in value)) return withColumns(value, columns);
    return unpackColumn(columns[value.piece], value).then((column) => (holder[key] = column));
  });
}

async function load() {
  const pieces = [...document.querySelectorAll('script[type="text/plain"]')];
  const [library, scripts, description, details, ...columns] = pieces;
  const [codes, parts] = await Promise.all([
    Promise.all([library, scripts].map((piece) => unpack(piece).text())),
    Promise.all([description, details].map((piece) => unpack(piece).json())),
  ]);
  data = Object.assign(...parts);
  const unpacking = Promise.all(withColumns(data, columns));
  for (const text of codes) document.head.append(Object.assign(document.createElement("script"), { text }));
  await unpacking;
  for (const piece of pieces) piece.remove();
  Bokeh.logger.set_level("warn");
}

const ready = load().then(() => start());
