// The report's controls: the ladder, the groups' names, the picture, and looking up a row.
/* global page */
"use strict";

(() => {
  const { element, literal } = page;
  const MOST_MATCHES = 8;
  const MOST_COLOURS = 12;
  const byId = (id) => document.getElementById(id);
  const data = JSON.parse(byId("explorer-data").textContent);
  const counts = Object.keys(data.rungs);
  const typedNames = Object.fromEntries(counts.map((count) => [count, []]));
  // What to do when the rung or a name has changed.
  const followers = [];
  let k = String(data.shown);

  const nameOf = (group, count = k) => typedNames[count][group] || data.rungs[count].names[group];
  const rungOf = (node) => node.closest("[data-rung]")?.dataset.rung ?? data.shown;
  const colourOf = (index) => data.colours[index % data.colours.length];
  const follow = () => followers.forEach((follower) => follower());

  function setUpLadder() {
    const choice = byId("rung");
    choice.append(...counts.map((count) => new Option(count, count, false, count === k)));
    choice.onchange = () => {
      k = choice.value;
      for (const part of document.querySelectorAll("[data-rung]")) part.hidden = part.dataset.rung !== k;
      listNames();
      follow();
    };
    const step = (by) => () => {
      choice.value = counts[counts.indexOf(k) + by] ?? k;
      choice.onchange();
    };
    byId("fewer").onclick = step(-1);
    byId("more").onclick = step(1);
  }

  function listNames() {
    const fields = data.rungs[k].names.map((name, group) => {
      const field = element("input", { value: typedNames[k][group] ?? "", placeholder: name });
      field.style.borderLeft = `6px solid ${colourOf(group)}`;
      field.oninput = () => rename(group, field.value.trim());
      return element("label", {}, name, field);
    });
    byId("names").replaceChildren(...fields);
    showNamesOption();
  }

  function showNamesOption() {
    const names = data.rungs[k].names.map((_, group) => nameOf(group).replaceAll(",", " "));
    const rung = counts.length > 1 ? `-k ${k} ` : "";
    byId("names-option").textContent = `${rung}--names '${names.join(",").replaceAll("'", "'\\''")}'`;
  }

  let pause;
  function rename(group, name) {
    typedNames[k][group] = name;
    for (const cell of document.querySelectorAll(`[data-group="${group}"]`)) {
      if (String(rungOf(cell)) === k) cell.textContent = nameOf(group);
    }
    showNamesOption();
    clearTimeout(pause);
    // The figures wait for a pause in the typing.
    pause = setTimeout(() => {
      follow();
      page.relabel((figure) => {
        const count = rungOf(figure);
        return new Map(data.rungs[count].names.map((old, g) => [literal(old), literal(nameOf(g, count))]));
      });
    }, 150);
  }

  function setUpRows() {
    const outliers = new Set(data.outliers);
    const choices = { across: byId("across"), up: byId("up"), colour: byId("colour") };
    const chosen = new Set();
    let selected = null;

    function variable(key) {
      const [kind, at] = key.split(":");
      const { labels, names, axes } = data.rungs[k];
      if (kind === "group") return { name: "", values: labels, levels: names.map((_, g) => nameOf(g)) };
      return (kind === "axis" ? axes : data.columns)[at];
    }

    /** The options for this rung. What the reader chose stays, if the rung has it. */
    function listVariables() {
      const { axes, start } = data.rungs[k];
      const options = (label, kind, variables) =>
        element("optgroup", { label }, ...variables.map(({ name }, at) => new Option(name, `${kind}:${at}`)));
      Object.values(choices).forEach((choice, place) => {
        const before = chosen.has(choice) && choice.value;
        const coordinates = axes.length ? [options("Coordinates", "axis", axes)] : [];
        choice.replaceChildren(new Option("Group", "group"), ...coordinates, options("Columns", "column", data.columns));
        choice.value = before && variable(before) ? before : (start[place] ?? "group");
      });
    }

    /** A row's place on an axis: spread out within a level, and pulled in if it is far out. */
    function place({ values, levels, frame }, row, phase) {
      const value = values[row];
      if (value === null) return null;
      if (levels) return value + 0.6 * (((Math.sin(row * phase) * 1e4) % 1) / 2);
      const number = typeof value === "string" ? Number(value.slice(1)) : value;
      return Math.min(Math.max(number, frame[0] ?? -Infinity), frame[1] ?? Infinity);
    }

    function axis({ name, levels }) {
      const lines = name.match(/.{1,36}(?:\s|$)|.{36}/gu) ?? [];
      const title = { text: lines.map(literal).join("<br>") };
      if (!levels) return { title };
      const ticktext = levels.map((level) => literal(level.slice(0, 24)));
      return { title, ticktext, tickvals: [...levels.keys()], range: [-0.6, levels.length - 0.4] };
    }

    /** The drawn rows in sets that share a name and a mark. */
    function series(colour, rows) {
      const size = rows.length > 1000 ? 5 : 7;
      const unknown = { name: "(empty)", rows: rows.filter((row) => colour.values[row] === null) };
      unknown.marker = { color: "#c5ccd3", size };
      const known = rows.filter((row) => colour.values[row] !== null);
      if (!colour.levels) {
        const color = known.map((row) => place(colour, row));
        const colorbar = { thickness: 10, outlinewidth: 0, title: { text: literal(colour.name), side: "right" } };
        return [unknown, { rows: known, showlegend: false, marker: { color, colorbar, colorscale: "Viridis", size } }];
      }
      const most = choices.colour.value === "group" ? Infinity : MOST_COLOURS;
      const sets = colour.levels.slice(0, most).map((level, at) => {
        const symbol = data.symbols[at % data.symbols.length];
        const marker = { color: colourOf(at), symbol, size: size + (/circle|square/.test(symbol) ? 0 : 2), opacity: 0.75 };
        return { name: literal(level), rows: [], marker };
      });
      for (const row of known) (sets[colour.values[row]] ?? unknown).rows.push(row);
      if (colour.levels.length > most) unknown.name = `(${colour.levels.length - most} more)`;
      return [unknown, ...sets];
    }

    function paint() {
      const [across, up, colour] = Object.values(choices).map((choice) => variable(choice.value));
      const byGroup = choices.colour.value === "group";
      const crossed = (row) => byGroup && outliers.has(row);
      const sets = [
        ...series(colour, data.drawn.filter((row) => !crossed(row))),
        { name: "Outliers", rows: data.drawn.filter(crossed), marker: data.outlierMark },
      ];
      if (selected !== null) {
        const marker = { symbol: "circle-open", size: 18, color: "black", line: { width: 2.5 } };
        sets.push({ rows: [selected], showlegend: false, marker });
      }
      const traces = sets.filter(({ rows }) => rows.length).map(({ rows, ...settings }) => ({
        type: "scatter",
        mode: "markers",
        x: rows.map((row) => place(across, row, 12.9898)),
        y: rows.map((row) => place(up, row, 78.233)),
        customdata: rows,
        text: rows.map((row) => literal(`${data.names[row]}, ${nameOf(data.rungs[k].labels[row])}`)),
        hoverinfo: "text",
        ...settings,
      }));
      const notes = new Set([across, up, colour].map(({ note }) => note).filter(Boolean));
      byId("axis-notes").replaceChildren(...[...notes].map((note) => element("li", {}, note)));
      const height = data.layout.height + 5 * traces.length;
      const uirevision = `${k} ${choices.across.value} ${choices.up.value}`;
      const layout = { ...data.layout, height, uirevision, showlegend: true, xaxis: axis(across), yaxis: axis(up) };
      return { data: traces, layout };
    }

    function showRow() {
      if (selected === null) return;
      const { labels, typical } = data.rungs[k];
      const group = labels[selected];
      const line = (tag, first, ...rest) =>
        element("tr", {}, element(tag, { className: "words" }, first), ...rest.map((text) => element(tag, {}, text)));
      const lines = data.columns.map(({ name, values, levels }, at) => {
        const value = levels?.[values[selected]] ?? values[selected] ?? "missing";
        return line("td", name, String(value), typical[at][group], typical[at].at(-1));
      });
      const head = line("th", "Column", "This row", nameOf(group), "All rows");
      byId("row").querySelector("table").replaceChildren(element("thead", {}, head), element("tbody", {}, ...lines));
      const standing = outliers.has(selected) ? "an outlier, nearest to" : "in";
      byId("row-title").textContent = `${data.names[selected]} is ${standing} ${nameOf(group)}. Its values, beside the typical ones:`;
      byId("row").hidden = false;
    }

    function select(row) {
      selected = row;
      showRow();
      page.draw(plot);
    }

    /** Rows of that very name come first, then the row of that number, then names that hold it. */
    function matchesOf(text) {
      const names = data.names.map((name) => name.toLowerCase());
      const rows = [...names.keys()];
      const numbered = (row) => `${data.positions[row] + 1}` === text.replace(/^row\s*/, "");
      const tests = [(row) => names[row] === text, numbered, (row) => names[row].includes(text)];
      return [...new Set(tests.flatMap((test) => rows.filter(test)))];
    }

    function search() {
      const text = byId("search").value.trim().toLowerCase();
      const found = text ? matchesOf(text) : [];
      const shown = found.slice(0, MOST_MATCHES).map((row) =>
        element("button", { className: "link", onclick: () => select(row) }, data.names[row]),
      );
      if (found.length > MOST_MATCHES) shown.push(`and ${(found.length - MOST_MATCHES).toLocaleString("en")} more`);
      if (text && !found.length) shown.push(`None of the ${data.names.length.toLocaleString("en")} rows in this page matches.`);
      byId("matches").replaceChildren(...shown);
      return found;
    }

    listVariables();
    const plot = page.addFigure(byId("picture"), paint);
    page.draw(plot).then(() => plot.on("plotly_click", ({ points }) => select(points[0].customdata)));
    followers.push(listVariables, showRow, () => page.draw(plot));
    for (const choice of Object.values(choices)) {
      choice.onchange = () => {
        chosen.add(choice);
        page.draw(plot);
      };
    }
    byId("search").oninput = () => {
      const found = search();
      if (found.length === 1) select(found[0]);
    };
    byId("search").onkeydown = ({ key }) => {
      if (key === "Enter") search().slice(0, 1).forEach(select);
    };
    for (const link of document.querySelectorAll("[data-row]")) {
      link.onclick = () => {
        select(data.positions.indexOf(Number(link.dataset.row)));
        byId("row").focus();
      };
    }
  }

  if (byId("rung")) setUpLadder();
  if (byId("names")) listNames();
  if (byId("picture")) setUpRows();
})();
