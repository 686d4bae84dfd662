// What every page has: figures that fit their width, downloads, and printing.
/* global Plotly */
/* exported page */
"use strict";

const page = (() => {
  // The width of A4 within its margins, in pixels.
  const PRINT_WIDTH = 680;
  // Plotly's own buttons include one that would upload the figure, data and all.
  const CONFIG = { displayModeBar: false };
  // On a touch screen, a drag across a figure must scroll the page.
  const canZoom = !matchMedia("(any-pointer: coarse)").matches;
  const painters = new Map();
  const widths = new Map();
  let printing = false;

  const element = (tag, properties, ...children) => {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  };

  /** Text that plotly shows literally: it reads tags, entities, $...$ and %{...}. */
  const literal = (text) => text.replace(/[&<>$%]/g, (mark) => `&#${mark.charCodeAt(0)};`);

  function draw(plot) {
    const paper = plot.closest(".gallery") ? PRINT_WIDTH / 2 - 10 : PRINT_WIDTH;
    const width = printing ? paper : plot.clientWidth;
    if (!plot.clientWidth) return widths.delete(plot);
    widths.set(plot, width);
    const { data, layout } = painters.get(plot)();
    const dragmode = canZoom && layout.dragmode;
    return Plotly.react(plot, data, { height: 420, ...layout, width, dragmode: dragmode ?? "zoom" }, CONFIG);
  }

  const resized = new ResizeObserver((entries) => {
    for (const { target } of entries) {
      if (!printing && target.clientWidth !== widths.get(target)) setTimeout(draw, 0, target);
    }
  });

  function save(name, address) {
    element("a", { download: name, href: address }).click();
  }

  function offer(owner, what, extension, address) {
    const heading = owner.closest("section").querySelector("h2").textContent;
    const name = `${heading.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-")}.${extension}`;
    const onclick = async () => save(name, await address());
    const text = `Download ${what} as ${extension.toUpperCase()}`;
    owner.append(element("button", { className: "link download", onclick }, text));
  }

  /** Draw `paint()` in a figure, now and whenever its width changes. */
  function addFigure(figure, paint) {
    const plot = figure.querySelector(".plot");
    painters.set(plot, paint);
    plot.style.minHeight = `${paint().layout.height ?? 420}px`;
    resized.observe(plot);
    offer(figure, "figure", "svg", () => Plotly.toImage(plot, { format: "svg", width: null, height: null }));
    return plot;
  }

  function csvCell(cell) {
    const text = cell.textContent;
    if (/^-?\d[\d,]*(\.\d+)?(e[-+]\d+)?%?$/.test(text) && !cell.matches(".words")) {
      return text.replaceAll(",", "");
    }
    // A spreadsheet would run text that starts like a formula.
    return `"${text.replace(/^\s*[=+\-@]/, "'$&").replaceAll('"', '""')}"`;
  }

  /** The parts of a wide table go side by side again. */
  function csv(table) {
    const lines = [];
    table.querySelectorAll("table").forEach((part, place) => {
      [...part.rows].forEach((row, at) => {
        const cells = [...row.cells].slice(place ? table.dataset.keys : 0);
        (lines[at] ??= []).push(...cells.map(csvCell));
      });
    });
    const text = `\ufeff${lines.map((line) => `${line.join(",")}\r\n`).join("")}`;
    return `data:text/csv;charset=utf-8,${encodeURIComponent(text.toWellFormed())}`;
  }

  // Labels that the reader has renamed: for a figure, a map from each to its new text.
  let renamed = () => new Map();
  const fixed = [...document.querySelectorAll("figure > script")].map((script) =>
    addFigure(script.parentElement, () => {
      const names = renamed(script);
      const rename = (_, value) => names.get(value) ?? value;
      return JSON.parse(script.textContent, names.size ? rename : undefined);
    }),
  );
  for (const table of document.querySelectorAll(".table")) offer(table, "table", "csv", () => csv(table));

  // A table that need not scroll sideways can keep its header in view.
  const measured = new ResizeObserver((entries) => {
    const fitting = entries.map(({ target }) => target.firstChild.offsetWidth <= target.clientWidth);
    entries.forEach(({ target }, at) => target.classList.toggle("fits", fitting[at]));
  });
  for (const box of document.querySelectorAll(".scroll")) measured.observe(box);

  let unfolded = [];
  addEventListener("beforeprint", () => {
    printing = true;
    unfolded = [...document.querySelectorAll("details:not([open])")];
    for (const details of unfolded) details.open = true;
    for (const plot of painters.keys()) draw(plot);
  });
  addEventListener("afterprint", () => {
    printing = false;
    for (const details of unfolded) details.open = false;
    for (const plot of painters.keys()) draw(plot);
  });

  /** Draw the fixed figures again with new labels, one at a time so that typing is not held up. */
  function relabel(namesFor) {
    renamed = namesFor;
    for (const plot of fixed) setTimeout(draw, 0, plot);
  }

  return { element, literal, addFigure, draw, relabel };
})();
