// Builds the page from its JSON. Users' text only ever goes into text nodes and onto canvases.
"use strict";

const palette = ["#1f6fb5", "#e8710a", "#2a9d4b", "#d62f3a", "#8a5cc2", "#8c5a44", "#d957ab", "#66707c", "#a3a514", "#12a9bd"];
const colourOf = (index) => palette[index % palette.length];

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
  const unit = width / 400;
  for (const { label, box, points, colour } of outlines) {
    const [x, y, right, bottom] = box;
    shape(svg, "rect", { x, y, width: Math.max(0, right - x), height: Math.max(0, bottom - y), fill: "none", stroke: colourOf(colour), "stroke-width": 1.5 * unit });
    for (let i = 0; i < points.length; i += 2) shape(svg, "circle", { cx: points[i], cy: points[i + 1], r: 1.1 * unit, fill: "#3dff6e" });
    const style = { "font-size": 9 * unit, fill: "#fff", stroke: "#000", "stroke-width": 2 * unit, "paint-order": "stroke" };
    shape(svg, "text", { x: x + 2 * unit, y: Math.max(y - 3 * unit, 9 * unit), ...style }).textContent = label;
  }
}

function datasetOf({ label, style, data }, index) {
  const colour = style === "mark" ? "#000" : colourOf(index);
  const isLine = style === "line" || style === "dashed";
  return {
    type: style === "bars" ? "bar" : "line",
    label,
    data,
    borderColor: colour,
    backgroundColor: style === "mark" ? "transparent" : colour,
    borderWidth: 1.5,
    borderDash: style === "dashed" ? [6, 4] : [],
    showLine: isLine,
    pointRadius: style === "mark" ? 9 : isLine && data.length > 40 ? 0 : 3,
  };
}

const builders = {
  heading: (main, { text }) => element(main, "h2", text),
  text: (main, { text }) => element(main, "pre", text),
  footer: (main, { text }) => element(main, "footer", text),

  table(main, { columns, rows, shaded }) {
    const table = element(element(main, "div", undefined, "table"), "table");
    const head = element(table, "tr");
    for (const column of columns) element(head, "th", column);
    for (const row of rows) {
      const line = element(table, "tr");
      const total = row.slice(1).reduce((sum, cell) => sum + Number(cell), 0);
      row.forEach((cell, index) => {
        const node = element(line, "td", cell);
        if (shaded && index > 0 && total > 0) node.style.background = `rgba(31, 111, 181, ${0.6 * Math.sqrt(cell / total)})`;
      });
    }
  },

  quicklook(main, block) {
    const figure = element(main, "figure", undefined, block.range && block.width < 1.3 * block.height ? "" : "wide");
    const frame = element(figure, "div", undefined, "frame");
    Object.assign(element(frame, "img"), { src: `data:image/png;base64,${block.png}`, alt: block.caption });
    if (block.outlines.length > 0) drawOutlines(frame, block);
    if (block.range) {
      const scale = element(figure, "div", undefined, "scale");
      element(scale, "span", block.range[0]);
      element(scale, "div");
      element(scale, "span", block.range[1]);
    }
    element(figure, "figcaption", block.caption);
  },

  chart(main, { title, x, y, series, categories, logarithmic }) {
    const numeric = logarithmic ? "logarithmic" : "linear";
    const axis = (text, type) => ({ type, title: { display: text !== "", text } });
    const bounds = categories.length > 0 ? { offset: true } : {};
    new Chart(element(element(main, "div", undefined, "chart"), "canvas"), {
      data: { labels: categories, datasets: series.map(datasetOf) },
      options: {
        animation: false,
        maintainAspectRatio: false,
        interaction: { mode: "nearest", intersect: false },
        scales: { x: { ...axis(x, categories.length > 0 ? "category" : numeric), ...bounds }, y: axis(y, numeric) },
        plugins: {
          title: { display: true, text: title },
          legend: { display: series.length > 1 && series.length <= 12, position: "bottom", labels: { boxWidth: 12 } },
        },
      },
    });
  },
};

const page = JSON.parse(document.getElementById("page").textContent);
const main = document.querySelector("main");
document.title = element(main, "h1", page.title).textContent;
for (const block of page.blocks) builders[block.kind](main, block);
