
// The page: the three answers, and then sections of charts and tables.

const first = JSON.parse(document.getElementById("report").textContent);
const reports = [first, ...first.others];
let sections = [];

const HELP = "Drag across a chart to zoom, and double-click to go back. Choose a name in a legend to hide or show it. Made by belated.";
const MAX_CARRIERS = 5;
const SURENESS = { better: "", worse: "", tied: "", close: "could be luck", unsure: "too early to tell" };
const WIDTHS = { forecasts: ".wide", gaps: ".wide", outcomes: ".wide", "left-out": ".wide", ranking: ".half", series: ".half" };
const soft = (text) => (text ? element("p.soft", {}, text) : null);
const at = (share) => `${100 * share}%`;

function card(id, question, answer, ...content) {
  return element("div.card", { id }, element("h2", {}, question), element("p.answer", {}, answer), ...content);
}

function duels(all) {
  // A wide interval runs off the scale, and leaves the others readable.
  const reach = 2.5 * Math.max(...all.map((it) => Math.min(Math.abs(it.gain), 1)), ...all.map((it) => 0.1 * Math.min(it.margin, 1)));
  const ends = all.flatMap(({ gain, margin }) => [gain - margin, gain + margin]);
  const [low, high] = [Math.max(Math.min(0, ...ends), -reach), Math.min(Math.max(0, ...ends), reach)];
  const place = (gain) => (high > low ? Math.min(Math.max((gain - low) / (high - low), 0), 1) : 0.5);
  const row = ({ role, name, gain, margin, verdict, share }) => {
    const [from, to] = [place(gain - margin), place(gain + margin)];
    const side = gain > 0 ? "less" : "more";
    const size = verdict === "tied" ? "the same loss" : gain < -1e4 ? "far more loss" : `${percent(Math.abs(gain))} ${side} loss`;
    const sure = [margin != null && verdict !== "tied" && `± ${percent(margin)}`, SURENESS[verdict]].filter(Boolean).join(", ");
    const who = name === role ? "of the models" : name;
    const part = share < 0.9 ? soft(`in ${percent(share)} of the rows`) : null;
    return element(`div.duel.${verdict}`, { "data-rival": name },
      element("div", {}, `vs ${role}`, element("p.soft.cut", { title: who }, who), part),
      element("div.whisker", {},
        element("i.zero", { style: `left: ${at(place(0))}` }),
        element("i.span", { style: `left: ${at(from)}; width: ${at(to - from)}` }),
        element("i.dot", { style: `left: ${at(place(gain))}` })),
      element("div.figure", {}, element("b", {}, size), soft(sure)));
  };
  return all.length ? element("div.duels", {}, all.map(row)) : null;
}

function carriers(all) {
  const shown = all.slice(0, all.length > MAX_CARRIERS ? MAX_CARRIERS - 1 : MAX_CARRIERS);
  const rest = all.slice(shown.length);
  const sum = (name) => rest.reduce((total, it) => total + it[name], 0);
  const longest = Math.max(...shown.map((it) => it.mean));
  if (rest.length) shown.push({ name: `${rest.length} others`, mean: sum("mean"), weight: sum("weight") });
  const row = ({ name, colour, mean, weight }) =>
    element("div.carrier", { style: `--colour: var(--${colour})` },
      element("span.cut", { title: name }, name),
      element("i.bar", { style: `width: ${at(colour ? Math.max(mean, 0) / longest : 0)}` }),
      element("span.figure", {}, percent(mean)),
      element("span.figure.soft", {}, percent(weight)));
  const heads = ["", "", "overall", "latest"].map((text) => element("span.figure.soft", {}, text));
  return all.length ? element("div.carriers", {}, heads, shown.map(row)) : null;
}

function answers(it) {
  const finding = ({ kind, text }) => element(`li.${kind}`, {}, text);
  return element("div.answers", {},
    card("won", "Did the ensemble win?", it.won, duels(it.duels), soft(it.sureness)),
    card("carried", "Which models carried it?", it.carried, carriers(it.carriers), soft(it.correction)),
    card("health", "Is anything wrong with the data?", it.health, element("ul.findings", {}, it.findings.map(finding)), soft(it.time_rule)));
}

function table({ columns, rows }) {
  const parts = (row) => row.cells.map((cell) => Object.entries(cell)[0]);
  const gains = rows.flatMap(parts).filter(([kind]) => kind === "gain").map(([, gain]) => Math.abs(gain));
  const longest = Math.min(Math.max(...gains), 1) || 1;
  const gain = (value) => {
    const width = Math.min(Math.abs(value) / longest, 1) / 2;
    const style = `left: ${at(value < 0 ? 0.5 - width : 0.5)}; width: ${at(width)}`;
    return [(value > 0 ? "+" : "") + percent(value), element(`span.gain.${value < 0 ? "worse" : "better"}`, {}, element("i", { style }))];
  };
  const formats = { text: String, number, count, share: percent, gain };
  const line = (row) => {
    const [[, name], ...others] = parts(row);
    const click = row.view == null || !sections[0].picker ? null : () => sections[0].reveal(row.view);
    const head = [row.colour && key({ colour: row.colour, style: "bars" }), click ? element("button", {}, name) : name];
    const cell = ([kind, value]) => element(kind === "text" ? "td.text" : "td", { title: kind === "number" ? value : null }, value == null ? "" : formats[kind](value));
    return element(row.colour === "ensemble" ? "tr.own" : "tr", { click }, element("td.text.cut", { title: name }, head), others.map(cell));
  };
  const head = (name, column) => element("text" in rows[0].cells[column] ? "th.text" : "th", { scope: "col" }, name);
  return element("div.scroll", { tabindex: 0 },
    element("table", {}, element("thead", {}, element("tr", {}, columns.map(head))), element("tbody", {}, rows.map(line))));
}

/** A heading, and the panels of one view at a time. */
class Section {
  constructor({ title, picker, views }) {
    [this.views, this.charts] = [views, new Map()];
    this.panels = element("div.panels", {});
    if (picker) {
      const options = views.map((view, value) => element("option", { value }, view.label));
      this.picker = element("select", { "aria-label": picker, change: () => this.show(+this.picker.value) }, options);
    }
    const step = (text, label, by) => {
      const click = () => this.show((this.view + by + views.length) % views.length);
      return views.length > 1 && element("button", { "aria-label": label, click }, text);
    };
    const tools = picker && element("div.picker", {}, this.picker, step("‹", "Previous", -1), step("›", "Next", 1));
    this.node = element("section", {}, element("header", {}, element("h2", {}, title), tools), this.panels);
  }

  show(view) {
    this.view = view;
    if (this.picker) this.picker.value = view;
    this.charts.forEach((chart) => chart.destroy());
    this.charts.clear();
    const { panels } = this.views[view];
    this.panels.replaceChildren(...panels.map((it) => this.panel(it, WIDTHS[it.key] ?? "")));
  }

  reveal(view) {
    this.show(view);
    this.node.scrollIntoView({ behavior: "smooth" });
  }

  panel({ key, title, note, charts, table: rows }, width) {
    const [body, tools] = [element("div", {}, rows && table(rows)), element("div.tools", {})];
    const isForecasts = key === "forecasts";
    const choose = (chosen) => {
      const { window } = this.charts.get(key) ?? {};
      this.charts.get(key)?.destroy();
      const chart = new Chart(body, chosen, isForecasts);
      chart.window = window;
      this.charts.set(key, chart);
      const choice = (it) => element("button", { "aria-pressed": it === chosen, click: () => choose(it) }, it.name);
      const zoom = isForecasts && chart.isZoomable ? [
        element("button", { "aria-label": "Zoom in", click: () => chart.widen(0.5) }, "+"),
        element("button", { "aria-label": "Zoom out", click: () => chart.widen(2) }, "−"),
        element("button", { click: () => chart.zoom() }, "Show all"),
      ] : [];
      tools.replaceChildren(...(charts.length > 1 ? charts.map(choice) : []), ...zoom);
    };
    if (charts) choose(charts[0]);
    const heading = element("div", {}, element("h3", {}, title), soft(note));
    return element(`div.card.panel${width}`, { "data-key": key }, element("header", {}, heading, tools), body);
  }
}

function show(report) {
  sections.forEach(({ charts }) => charts.forEach((chart) => chart.destroy()));
  sections = report.sections.map((section) => new Section(section));
  const item = (...content) => element("li", {}, ...content);
  const isSampled = report.sampling.length > 0;
  const link = element("a.soft", { href: "#sampling", click: showSampling }, "some charts are sampled");
  document.title = `${report.subject} · belated`;
  document.body.replaceChildren(
    element("header", {},
      element("ul.facts", {}, [subject(report), ...report.facts].map((it) => item(it)), isSampled && item(link)),
      element("h1", {}, report.headline),
      report.lead.map((text) => element("p.lead", {}, text))),
    element("main", {}, report.answers && answers(report.answers), sections.map((it) => it.node)),
    element("footer.soft", {},
      isSampled && element("ul", { id: "sampling" }, item(element("b", {}, "What was sampled")), report.sampling.map((it) => item(it))),
      element("ul", {}, item(HELP))),
    tip,
  );
  sections.forEach((section) => section.show(0));
}

/** What the report is about, as a choice if the page holds several. */
function subject(report) {
  if (reports.length === 1) return element("b", {}, report.subject);
  const options = reports.map((it) => element("option", { selected: it === report ? "" : null }, it.subject));
  return element("select", { "aria-label": "Target", change: ({ target }) => show(reports[target.selectedIndex]) }, options);
}

/** Inside a notebook's frame, following the link would load the notebook. */
function showSampling(event) {
  event.preventDefault();
  document.getElementById("sampling").scrollIntoView({ behavior: "smooth" });
}

const redraw = () => sections.forEach(({ charts }) => charts.forEach((chart) => chart.plot && chart.draw()));
matchMedia("screen and (prefers-color-scheme: dark)").addEventListener("change", redraw);
addEventListener("scroll", () => (tip.hidden = true));
show(first);
