// Builds the page from its JSON. Users' text only ever goes into text nodes and onto canvases.
"use strict";

const page = JSON.parse(document.getElementById("page").textContent);
const colourOf = (index) => `rgb(${page.palette[index % page.palette.length]})`;

function element(parent, tag, text, className) {
  const node = parent.appendChild(document.createElement(tag));
  if (text !== undefined) node.textContent = text;
  if (className) node.className = className;
  return node;
}

function shape(parent, tag, attributes) {
  const node = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

function drawOutlines(frame, { width, height, outlines }) {
  const svg = shape(frame, "svg", { viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: "none" });
  const unit = width / (frame.clientWidth || 560);
  const hasLabels = frame.clientWidth > 240;
  for (const { label, box, points, colour } of outlines) {
    // A box of a few pixels grows until it shows, and leaves them clear.
    const grow = Math.max(0, (12 * unit - Math.min(box[2] - box[0], box[3] - box[1])) / 2);
    const [x, y, right, bottom] = [box[0] - grow, box[1] - grow, box[2] + grow, box[3] + grow];
    shape(svg, "rect", { x, y, width: right - x, height: bottom - y, fill: "none", stroke: colourOf(colour), "stroke-width": hasLabels ? 2 : 1 });
    for (let i = 0; i < points.length; i += 2) shape(svg, "circle", { cx: points[i], cy: points[i + 1], r: (hasLabels ? 1.4 : 0.7) * unit, fill: "#3dff6e" });
    const style = { "font-size": 13 * unit, fill: "#fff", stroke: "#000", "stroke-width": 2.5, "stroke-linejoin": "round", "font-weight": 600, "paint-order": "stroke" };
    if (hasLabels) shape(svg, "text", { x: x + unit, y: Math.max(y - 4 * unit, 12 * unit), ...style }).textContent = label;
  }
}

function listFacts(parent, facts, className) {
  const list = element(parent, "dl", undefined, className);
  for (const { label, value, colour } of facts) {
    const row = element(list, "div");
    const term = element(row, "dt");
    if (colour >= 0) element(term, "span", undefined, "swatch").style.background = colourOf(colour);
    term.append(label);
    element(row, "dd", value);
  }
}

// Outlines are sized by the width that their image gets, which is known once all blocks stand.
const afterLayout = [];

function drawQuicklook(parent, block, className, maxHeight) {
  const figure = element(parent, "figure", undefined, className);
  const frame = element(figure, "div", undefined, "frame");
  frame.style.maxWidth = `${(maxHeight * block.width) / block.height}px`;
  const image = Object.assign(element(frame, "img"), { src: block.source, alt: block.caption });
  image.style.aspectRatio = `${block.width} / ${block.height}`;
  afterLayout.push(() => {
    if (frame.clientWidth > 2 * block.width) image.style.imageRendering = "pixelated";
    if (block.outlines.length > 0) drawOutlines(frame, block);
  });
  if (block.range) {
    const scale = element(figure, "div", undefined, "scale");
    scale.style.maxWidth = `max(180px, ${frame.style.maxWidth})`;
    element(scale, "span", block.range[0]);
    element(scale, "div");
    element(scale, "span", block.range[1]);
  }
  element(figure, "figcaption", block.caption);
  if (block.legend.length > 0 && className) listFacts(figure, block.legend, "legend");
}

function datasetOf({ label, style, data, colour }) {
  const ink = style === "mark" ? "#000" : colourOf(colour);
  const isLine = style === "line" || style === "dashed";
  return {
    type: style === "bars" ? "bar" : "line",
    label,
    data,
    borderColor: ink,
    backgroundColor: style === "mark" || style === "dashed" ? "transparent" : ink,
    borderWidth: style === "bars" ? 0 : 1.6,
    borderDash: style === "dashed" ? [5, 3] : [],
    maxBarThickness: 60,
    showLine: isLine,
    pointRadius: style === "mark" ? 9 : isLine && data.length > 40 ? 0 : 2.5,
  };
}

const shortly = (value) => (value !== 0 && Math.abs(value) < 1e-3 ? Number(value.toPrecision(4)).toExponential() : String(Number(value.toPrecision(8))));

function heading(main, tag, text, note, className) {
  const header = element(main, "header", undefined, className);
  element(header, tag, text);
  if (note) element(header, "p", note);
}

const builders = {
  heading: (main, { text, note }) => heading(main, "h2", text, note, "section"),
  text: (main, { text }) => element(main, "pre", text.trimEnd()),
  warning: (main, { text }) => element(main, "p", text, "warning"),
  footer: (main, { text }) => element(main, "footer", text),
  figures: (main, { facts }) => listFacts(main, facts, "figures"),
  quicklook: (main, block) => drawQuicklook(main, block, block.small || block.height > 2.2 * block.width ? "quarter" : "half", block.small ? 400 : 620),

  details(main, { text, facts }) {
    const details = element(main, "details");
    element(details, "summary", text);
    listFacts(details, facts, "facts");
  },

  card(main, { text, quicklooks, facts }) {
    const card = element(main, "section", undefined, "card third");
    element(card, "h3", text);
    const pair = element(card, "div", undefined, "pair");
    for (const quicklook of quicklooks) drawQuicklook(pair, quicklook, "", 240);
    listFacts(card, facts, "facts");
  },

  table(main, { columns, rows, shaded, shares, colours }) {
    const table = element(element(main, "div", undefined, "table"), "table");
    const kinds = columns.map((_, index) => (rows.every((row) => /^(-?[\d.]+(e[+-]?\d+)?%?)?$/.test(row[index] ?? "")) ? "number" : ""));
    const head = element(table, "tr");
    columns.forEach((column, index) => element(head, "th", column, kinds[index]));
    rows.forEach((row, number) => {
      const line = element(table, "tr");
      const total = row.slice(1).reduce((sum, cell) => sum + Number(cell), 0);
      row.forEach((cell, index) => {
        const node = element(line, "td", cell, kinds[index]);
        if (shaded && index > 0 && total > 0) node.style.background = `rgba(31, 111, 181, ${0.6 * Math.sqrt(cell / total)})`;
      });
      if (!shares) return;
      const width = `${100 * Math.min(1, Math.max(0, shares[number]))}%`;
      Object.assign(element(element(line, "td", undefined, "bar"), "div").style, { width, background: colourOf(colours[number]) });
    });
  },

  chart(main, { title, subtitle, x, y, series, categories, logarithmic, logarithmicY, range, stacked, small }) {
    const numeric = logarithmic ? "logarithmic" : "linear";
    const axis = (text, type) => ({ type, stacked, title: { display: text !== "", text }, grid: { color: "#eef1f4" } });
    const along = categories.length > 0 ? { ...axis(x, "category"), offset: true } : { ...axis(x, numeric), ticks: { format: { useGrouping: false } } };
    const size = small ? "third" : stacked || categories.length > 30 ? "" : "half";
    new Chart(element(element(main, "div", undefined, `chart ${size}`), "canvas"), {
      data: { labels: categories, datasets: series.map(datasetOf) },
      options: {
        animation: false,
        maintainAspectRatio: false,
        interaction: { mode: "nearest", intersect: false },
        scales: { x: along, y: { ...axis(y, logarithmicY ? "logarithmic" : numeric), suggestedMin: range?.[0], suggestedMax: range?.[1], ticks: logarithmicY || logarithmic ? {} : { callback: shortly } } },
        plugins: {
          title: { display: true, text: title, align: "start", color: "#1c2430", font: { size: 14 }, padding: { bottom: subtitle ? 2 : 10 } },
          subtitle: { display: subtitle !== "", text: subtitle, align: "start", padding: { bottom: 8 } },
          legend: { display: series.length > 1 && series.length <= 20, position: "bottom", labels: { boxWidth: 12 } },
        },
      },
    });
  },
};

const main = document.querySelector("main");
Chart.defaults.font.family = "system-ui, sans-serif";
document.title = page.title;
heading(main, "h1", page.title, page.subtitle);
for (const block of page.blocks) builders[block.kind](main, block);
for (const step of afterLayout) step();
