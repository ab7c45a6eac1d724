// The boxes for the limits. A limit is applied exactly as it was typed, or refused with a message.

const isExactLfc = (lfc) =>
  lfc >= data.edges.at(-1) || data.edges.some((edge) => Math.abs(edge - lfc) <= LAST_BIT * lfc);

// The page stores each number as an interval, so it can decide only about a limit at the end of one.
const LIMITS = {
  padj: {
    option: "--padj",
    range: "above 0 and at most 1, such as 0.05 or 1e-5",
    allows: (value) => value >= 1e-300 && value <= 1,
    isExact: (value) => value === data.rule.padj || /^\d(\.\d5?)?e/.test(value.toExponential()),
    choice: (padj) => ({ padj }),
  },
  fold: {
    option: "--fold-change",
    range: "of 1 or more. A limit of 2 keeps the genes that double or halve",
    allows: (value) => value >= 1 && value < Infinity,
    isExact: (value) => isExactLfc(Math.log2(value)),
    choice: (value) => ({ lfc: Math.log2(value) }),
  },
  lfc: {
    option: "--lfc",
    range: "of 0 or more. It applies both up and down",
    allows: (value) => value >= 0 && value < 1000,
    isExact: isExactLfc,
    choice: (lfc) => ({ lfc }),
  },
};

// Reads 0.05, 0,05, 5e-2, 10^-5 and 5x10^-8. Anything else is NaN, and so is 1,000, which may mean 1 or 1000.
function typedNumber(text) {
  const plain = text
    .replace(/\s/g, "")
    .replace("−", "-")
    .replace(/^10(\^|\*\*)/, "1e")
    .replace(/[x×*]10(\^|\*\*)/, "e");
  const isNumber = /^(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?$/i.test(plain) && !/^[1-9]\d{0,2},\d{3}$/.test(plain);
  return isNumber ? Number(plain.replace(",", ".")) : NaN;
}

// Gives the `choice` that the text makes, or the `complaint` about it and perhaps a `nearest` limit.
function readLimit(id, text) {
  const { option, range, allows, isExact, choice } = LIMITS[id];
  if (!text.trim() && id !== "padj") return { choice: { lfc: 0 } };
  const value = typedNumber(text);
  if (!allows(value)) return { complaint: `${quoted(short(text))} is no limit. Give a number ${range}.` };
  if (isExact(value)) return { choice: choice(value) };
  return {
    complaint: `The page holds rounded numbers, so it cannot apply ${value} exactly; deseq-mc filter ${option} ${value} can.`,
    nearest: [5, 4, 3, 2, 1].map((digits) => rounded(value, digits)).find(isExact),
  };
}

// The box that is being typed in keeps its text. Of the two boxes for the size, one that would not be exact is left empty.
function showLimits(typedIn) {
  const fold = roundFold();
  const lfc = !fold || rounded(state.lfc, 6) === state.lfc ? state.lfc : null;
  const shown = { padj: [state.padj, state.padj], fold: [fold, 2 ** state.lfc], lfc: [lfc, state.lfc] };
  for (const [id, [exact, value]] of Object.entries(shown)) {
    if (id !== typedIn) byId(id).value = exact ?? "";
    Object.assign(byId(id), { ariaInvalid: false, placeholder: `≈ ${rounded(value, 3)}` });
  }
  byId("direction").value = state.direction;
  say("limit-note");
}

function startLimits() {
  for (const id of Object.keys(LIMITS)) {
    const input = byId(id);
    let before; // the limits when the typing began, which hold again while the text is no limit
    input.oninput = () => {
      before ??= { padj: state.padj, lfc: state.lfc };
      const { choice, complaint, nearest } = readLimit(id, input.value);
      update(choice ?? before, id);
      if (choice) return;
      input.ariaInvalid = true;
      const offer = nearest ? [" ", linkButton(`Use ${nearest}`, () => update(LIMITS[id].choice(nearest)))] : [];
      say("limit-note", `${complaint} A hit still has ${ruleWords(state.direction)}.`, ...offer);
    };
    input.onchange = input.onblur = () => {
      before = null;
      endTyping();
    };
  }
  byId("direction").onchange = (event) => update({ direction: Number(event.target.value) });
  byId("limits").onsubmit = (event) => event.preventDefault();
}
