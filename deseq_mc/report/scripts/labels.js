// Name points, as plots/point_labels.py does. Each name is tied to its point by a line that crosses no other.

const LABEL_HEIGHT = 13;
const LEADS = [9, 18, 30, 45, 62, 82, 105].flatMap((length) =>
  range(16).map((turn) => [length * Math.cos((Math.PI * turn) / 8), length * Math.sin((Math.PI * turn) / 8), length]),
);
const FONT = "Helvetica, Arial, sans-serif";
const ruler = document.createElement("canvas").getContext("2d");

function textWidth(text, size = 11) {
  ruler.font = `${size}px ${FONT}`;
  return ruler.measureText(text).width;
}

const overlaps = (a, b) => a[0] < b[2] && a[2] > b[0] && a[1] < b[3] && a[3] > b[1];
const around = (x, y, reach) => [x - reach, y - reach, x + reach, y + reach];

// All in pixels. `crowd` tells where points are drawn. A name that finds no room is left out.
function placeLabels(labels, width, height, crowd) {
  const taken = labels.map(({ x, y }) => around(x, y, 4));
  return labels.flatMap(({ x, y, text }, own) => {
    const length = textWidth(text);
    let best = { cost: Infinity };
    for (const [across, up, lead] of LEADS) {
      if (lead >= best.cost) break;
      const left = x + across - (across < -1 ? length : 0);
      const box = [left - 2, y + up - LABEL_HEIGHT / 2, left + length + 2, y + up + LABEL_HEIGHT / 2];
      if (box[0] < 0 || box[1] < 0 || box[2] > width || box[3] > height || taken.some((other) => overlaps(box, other)))
        continue;
      // A name beside another named point would be read as that one's.
      if (labels.some((other, place) => place !== own && overlaps(box, around(other.x, other.y, 9)))) continue;
      const line = range(Math.floor(lead / 3) - 1).map((step) =>
        around(x + (across * 3 * (step + 2)) / lead, y + (up * 3 * (step + 2)) / lead, 1.5),
      );
      if (line.some((dot) => taken.some((other, place) => place !== own && overlaps(dot, other)))) continue;
      const cost = lead + 25 * Math.sqrt(crowd([box[0] - 5, box[1], box[2] + 5, box[3]]));
      if (cost < best.cost) best = { cost, box, line, label: { text, from: [x, y], to: [x + across, y + up], left } };
    }
    if (best.box) taken.push(best.box, ...best.line);
    return best.label ?? [];
  });
}
