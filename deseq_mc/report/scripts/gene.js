// The panel of one gene: its counts by condition or along a time or dose, and its results in each contrast.

const MOST_NAMED_SUBJECTS = 12;
let panelGene;

function showGene(gene, source) {
  Object.assign(state, { gene, at: null });
  remember(source);
  geneTable.reveal(gene);
  showGenePanel();
  raisePanel();
  redraw("volcano", "ma");
}

// In a narrow window, where the panel has no column of its own, it comes up over the foot of the page.
function raisePanel() {
  byId("gene-detail").classList.add("raised");
  byId("gene-detail").scrollTop = 0;
  redraw();
}

const joinedBy = () => joinable()[byId("join").value - 1];

// Effects of two kinds never share a heading. Those of the chosen contrast's kind come first.
function showGeneResults(gene, kind, chosen) {
  const heading = (contrast) => changesOf(contrast, kind).title;
  const rows = [...new Set([chosen, ...data.contrasts].map(heading))].flatMap((title) => [
    tableRow("th", ["Contrast", title, "Adjusted p"], [1, 2]),
    ...data.contrasts
      .filter((contrast) => heading(contrast) === title)
      .map((contrast) => {
        const cells = [
          contrast.title,
          changeText(changeOf(contrast, kind, gene)),
          pText(fieldOf(contrast, "padj", gene)),
        ];
        return Object.assign(tableRow("td", cells, [1, 2]), { className: contrast === chosen ? "chosen" : "" });
      }),
  ]);
  byId("gene-results").replaceChildren(...rows);
}

function showGenePanel() {
  const { gene, kind, contrast } = state;
  if (gene !== panelGene) outdated.add(figures["gene-chart"]);
  panelGene = gene;
  byId("gene-detail").hidden = gene === null;
  if (gene === null) return;
  const counts = countsOf(gene);
  const texts = data.texts.flatMap(([title, { [gene]: text }], place) =>
    !text || text === geneName(gene) ? [] : isName(place) ? text : `${title}: ${text}`,
  );
  const absence = counts ? "" : "the page had no room for its counts";
  byId("gene-detail").querySelector("h3").textContent = geneName(gene);
  byId("gene-remarks").textContent = [...texts, verdict(contrast, gene), absence].filter(Boolean).join(" · ");
  showGeneResults(gene, kind, contrast);
  const groupings = [data.conditions, joinedBy() ?? data.subjects].filter(Boolean);
  const rows = (counts ?? []).map((count, sample) => [
    data.samples[sample],
    thousands(count),
    countText(count / factorOf(gene, sample)),
    ...groupings.map(({ levels, codes }) => levels[codes[sample]]),
  ]);
  const titles = ["Sample", "Reads", "Normalised", ...groupings.map(({ name }) => name || "Condition")];
  fillTable(byId("gene-counts"), titles, rows, [1, 2]);
}

function groupingOf([name, values]) {
  const levels = [...new Set(values)];
  return { name, levels, codes: values.map((value) => levels.indexOf(value)) };
}

const membersOf = ({ levels, codes }) =>
  levels.map((_, level) => range(codes.length).filter((sample) => codes[sample] === level));
const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

// Through the mean of these samples at each of their positions.
function meanLine(samples, positions, values) {
  const x = [...new Set(samples.map((sample) => positions[sample]))].sort((a, b) => a - b);
  return {
    x,
    y: x.map((at) => mean(samples.filter((sample) => positions[sample] === at).map((sample) => values[sample]))),
    isBehind: true,
  };
}

// The columns by which samples can be joined.
function joinable() {
  const columns = data.sheet
    .map(groupingOf)
    .filter(
      ({ name, levels }) => name !== data.subjects?.name && levels.length > 1 && levels.length < data.samples.length,
    );
  return data.subjects ? [data.subjects, ...columns] : columns;
}

// A name at the last point of each of a few subjects.
function subjectLabels(subjects, positions, values) {
  if (!subjects || subjects.levels.length > MOST_NAMED_SUBJECTS) return [];
  return membersOf(subjects).map((samples, level) => {
    const { x, y } = meanLine(samples, positions, values);
    return { x: x.at(-1), y: y.at(-1), text: subjects.levels[level] };
  });
}

function countChart(gene, width, { course, subjects, isLog = true, isShifted = Boolean(data.shifts) }) {
  const counts = gene === null ? null : countsOf(gene);
  if (!counts) return null;
  const shift = (sample) => (isShifted && data.shifts[sample * data.detailedCount + data.detailPlaces[gene]]) || 0;
  const normalized = counts.map((count, sample) => (count / factorOf(gene, sample)) * 2 ** shift(sample));
  const values = isLog ? normalized.map((value) => Math.log10(value + 0.5)) : normalized;
  const series = course?.series ?? data.conditions;
  const [groups, positions] = [membersOf(series), course?.positions ?? series.codes];
  const spread = (sample) => {
    const own = groups[series.codes[sample]];
    return course || subjects ? 0 : 0.6 * ((own.indexOf(sample) + 1) / (own.length + 1) - 0.5);
  };
  const x = (sample) => positions[sample] + spread(sample);
  const lines = subjects
    ? membersOf(subjects).map((samples) => ({ ...meanLine(samples, positions, values), color: GREY, width: 0.8 }))
    : [];
  if (course?.ticks.length)
    lines.push(
      ...groups.map((samples, level) => ({ ...meanLine(samples, positions, values), color: colorOf(level), width: 2 })),
    );
  const top = Math.max(1, ...normalized);
  const labels = subjectLabels(subjects, positions, values);
  const withRoom = ([low, high]) => [low, high + (labels.length ? 0.22 * (high - low) : 0)];
  return {
    title: geneName(gene) + (isShifted ? ", corrected for the hidden factors" : ""),
    name: ["counts", geneName(gene), data.ids[gene] !== geneName(gene) && data.ids[gene], isShifted && "corrected"],
    notes: [
      `Each point is a sample of ${data.ids[gene]}.`,
      course?.ticks.length && "Coloured lines join the means.",
      subjects && `A grey line joins the samples of each ${subjects.name}.`,
    ],
    labels,
    height: 220,
    x: course
      ? {
          label: course.name,
          range: withRoom(padded(positions, 0.08)),
          ticks: course.ticks.length ? course.ticks.map(([text, at]) => [at, short(text, 18)]) : undefined,
        }
      : {
          label: series.name,
          range: withRoom([-0.5, groups.length - 0.5]),
          ticks: nameTicks(series.levels, width - 90, 18),
        },
    y: isLog
      ? { label: "Normalised count + 0.5", range: padded(values, 0.07, 0.7), powers: true }
      : { label: "Normalised count", range: [-0.03 * top, 1.06 * top] },
    clouds: groups.map((items, level) => ({
      items,
      x,
      y: (sample) => values[sample],
      color: colorOf(level),
      size: items.length > 30 ? 5 : 7,
      alpha: 0.85,
    })),
    lines,
    legend:
      course && groups.length > 1
        ? series.levels.slice(0, 24).map((label, level) => ({ label, color: colorOf(level) }))
        : [],
    tip: (sample) =>
      `${sampleTip(sample)}\n${plural(counts[sample], "read")}, ${countText(normalized[sample])} normalised`,
  };
}

function startGenePanel() {
  const columns = joinable().map(({ name }) => name);
  fillSelect(byId("across"), ["conditions", ...data.courses.map(({ name }) => name)]);
  fillSelect(byId("join"), ["nothing", ...columns.map((name) => `each ${name}`)]);
  byId("across").value = Number(data.courses[0]?.is_tested ?? 0);
  byId("join").value = data.subjects ? 1 : 0;
  for (const id of ["across", "join", "log-counts", "shifted"]) {
    byId(id).onchange = () => {
      showGenePanel();
      redraw("gene-chart");
    };
  }
  byId("lower").onclick = () => byId("gene-detail").classList.remove("raised");
  tableTools(byId("count-tools"), byId("gene-counts"), () => {
    const names = [...new Set([geneName(state.gene), data.ids[state.gene]])];
    const meaning = "The reads over their normalisation factor, with no correction for hidden factors";
    return {
      name: ["counts", ...names],
      facts: [
        ["Gene", names.join(", ")],
        ["Normalised", meaning],
      ],
    };
  });
  new Figure("gene-chart", (width) =>
    countChart(state.gene, width, {
      course: data.courses[byId("across").value - 1],
      subjects: joinedBy(),
      isLog: byId("log-counts").checked,
      isShifted: data.shifts && byId("shifted").checked,
    }),
  );
}
