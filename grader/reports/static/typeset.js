// Runs beside MathJax in an embedded engine, never in a browser. `typeset` is its one entry.
const { adaptors, handlers, input, output, mathjax } = MathJax._;
const dom = adaptors.liteAdaptor.liteAdaptor();
handlers.html_ts.RegisterHTMLHandler(dom);

// JupyterLab's packages, less those that add links or styles, hide errors, or need a browser.
const PACKAGES = `base ams amscd boldsymbol braket cancel cases centernot color empheq enclose
  extpfeil gensymb mathtools mhchem newcommand upgreek verb textcomp textmacros`.split(/\s+/);
const COLOURS = "red|blue|green|orange|purple|magenta|teal|brown|violet|gray";
const COLOUR = new RegExp(`^(${COLOURS})$`);
// What is typed to steer the layout, and is not meant to be read.
const LENGTH = String.raw`\s*(?:\d{1,2}(?:\.\d+)?\s*(?:pt|mm|mu|px)|\d?\.?\d+\s*(?:em|ex|cm))\s*`;
const LABEL = /\\label\{[^{}]*\}/g;
const STEERING = new RegExp(
  [
    String.raw`\\\\\[${LENGTH}\]|\\(?:hspace\*?|m?kern|[hm]skip)\{?${LENGTH}`,
    String.raw`\\begin\{(?:(?:sub)?array|alignat\*?|alignedat)\}\s*\{[lcr|:\d ]*\}`,
    String.raw`\\(?:begin|end)\s*\{[a-zA-Z*]+\}|\\(?:text)?color\s*\{(?:${COLOURS})\}`,
    LABEL.source,
    String.raw`\\[a-zA-Z]+|\\[^]`,
  ].join("|"),
  "g",
);
// A formula like this can change those after it, so its text gets a parser of its own.
const LASTING = /\\(?:[a-z]*def|let|(?:re)?new[a-z]|New|Declare|usetagform|mathtoolsset|label)/;
const MAX_EM = { back: 1.5, gap: 12, side: 400 };
const PIXELS_PER_EX = 8;

const svg = new output.svg_ts.SVG({
  fontCache: "global",
  font: new output.svg.fonts.tex_ts.TeXFont(),
});
const known = new Map();
let shared;

function parser() {
  const tex = new input.tex_ts.TeX({
    packages: PACKAGES,
    formatError(_, error) {
      throw error;
    },
  });
  tex.postFilters.add(({ math, data }) => inspect(math.math, data.root));
  return mathjax.mathjax.document("", { InputJax: tex, OutputJax: svg });
}

class LineBreak extends Error {}

// Throws unless each letter and digit that was typed will be drawn, clear of the others.
function inspect(source, root) {
  let drawn = "", back = 0;
  function visit(node) {
    if (node.kind === "text") return (drawn += node.getText());
    const set = { ...node.attributes.getAllAttributes() };
    if (set.linebreak === "newline") throw new LineBreak();
    const styled = ["style", "href", "mathbackground", "fontfamily"].some((name) => set[name]);
    if (styled || !COLOUR.test(set.mathcolor ?? "red")) throw new Error("styled");
    if (node.kind === "mspace") {
      const width = MathJax._.util.lengths.length2em(set.width ?? 0);
      back -= Math.min(width, 0);
      if (back > MAX_EM.back || width > MAX_EM.gap) throw new Error("displaced");
    }
    const overlaid = node.kind === "mpadded" && parseFloat(set.width) === 0;
    if (node.kind !== "mphantom" && !overlaid) node.childNodes.forEach((it) => it && visit(it));
  }
  visit(root);
  const letters = (text) => text.normalize("NFKD").match(/[\p{L}\p{N}]/gu) ?? [];
  const spare = {};
  for (const letter of letters(drawn)) spare[letter] = (spare[letter] ?? 0) + 1;
  const lost = letters(source.replace(STEERING, " ")).some((letter) => !(spare[letter]-- > 0));
  if (lost || source.replace(/\\[^]/g, "").includes("%")) throw new Error("hidden");
}

function draw(page, tex, display) {
  let picture;
  try {
    picture = dom.firstChild(page.convert(tex, { display }));
  } catch (error) {
    if (!(error instanceof LineBreak) || tex.startsWith("\\displaylines{")) return null;
    // MathJax 4 breaks the line at a bare `\\`. Version 3 does so only inside this macro.
    return draw(page, `\\displaylines{${tex}}`, display);
  }
  const size = (name) => parseFloat(dom.getAttribute(picture, name));
  const numbered = dom.getAttribute(picture, "width") === "100%";
  const width = numbered ? parseFloat(dom.getStyle(picture, "min-width")) : size("width");
  const height = size("height");
  if (!(Math.max(width, height) < 2 * MAX_EM.side)) return null;
  // A numbered equation comes in pixels, with no box by which to scale it.
  const box = numbered
    ? `0 0 ${width * PIXELS_PER_EX} ${height * PIXELS_PER_EX}`
    : dom.getAttribute(picture, "viewBox");
  const drop = parseFloat(dom.getStyle(picture, "vertical-align")) || 0;
  const body = dom
    .innerHTML(picture)
    .replace(/<[a-z][^<>]*>/g, (tag) => tag.replace(/ (?:data-(?:mml|mjx|c=)[^"]*|id=)"[^"]*"/g, ""))
    .replaceAll("xlink:href=", "href=");
  return { width, height, drop, box, body, labels: tex.match(LABEL)?.join(" ") ?? "" };
}

// For each [tex, display], its picture or null; and the outlines of the letters that they use.
function typeset(formulas) {
  const alone = formulas.some(([tex]) => LASTING.test(tex));
  const page = alone ? parser() : (shared ??= parser());
  if (known.size > 5000) known.clear();
  const pictures = formulas.map(([tex, display]) => {
    if (alone) return draw(page, tex, display);
    if (!known.has(display + tex)) known.set(display + tex, draw(page, tex, display));
    return known.get(display + tex);
  });
  const used = new Set(pictures.flatMap((it) => it?.body.match(/(?<= href="#)MJX-[\w-]+/g) ?? []));

  return [pictures, [...used].map(outline).join("")];
}

const outlines = new Map();
function outline(id) {
  if (!outlines.has(id)) {
    for (const path of dom.childNodes(svg.fontCache.getCache())) {
      outlines.set(dom.getAttribute(path, "id"), dom.outerHTML(path));
    }
  }
  return outlines.get(id);
}
