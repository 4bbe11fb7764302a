
// One chart of the report's data, drawn by uPlot, with its legend, tooltip and zoom.

const FONT = `12px ${getComputedStyle(document.body).fontFamily}`;
const STRIP_HEIGHT = 17;
const DASHES = { dashed: [6, 4], dotted: [1.5, 2.5] };
const MAX_KEYS = 10;
/** A chart of forecasts opens on its latest points, with this many pixels for each. */
const PIXELS_PER_FORECAST = 6;
// For each spacing of ticks: the label, and what a change of year or of day adds to it.
const DAY = 86400;
const TIME_LABELS = [
  [365 * DAY, "{YYYY}", null, null, null, null, null, null, 1],
  [28 * DAY, "{MMM}", "\n{YYYY}", null, null, null, null, null, 1],
  [DAY, "{D} {MMM}", "\n{YYYY}", null, null, null, null, null, 1],
  [60, "{HH}:{mm}", "\n{D} {MMM} {YYYY}", null, "\n{D} {MMM}", null, null, null, 1],
  [0.001, "{HH}:{mm}:{ss}", "\n{D} {MMM} {YYYY}", null, "\n{D} {MMM}", null, null, null, 1],
];

const tip = element("div.tip", { role: "tooltip", hidden: "" });
const ink = (colour) => getComputedStyle(document.body).getPropertyValue(`--${colour}`).trim();
const faded = (colour, alpha) =>
  ink(colour).replace(/^#(.)(.)(.)$/, "#$1$1$2$2$3$3") + Math.round(255 * alpha).toString(16).padStart(2, "0");

function key(line) {
  const style = `--colour: var(--${line.colour}); --depth: ${line.depth ?? 25}%`;
  return element(`i.key.${line.style}`, { style });
}

class Chart {
  constructor(host, data, opensOnLatest) {
    this.data = data;
    // Bands of one colour lie on each other, so that each is darker than the last.
    this.lines = data.lines.map((line, at) => {
      const under = data.lines.slice(0, at).filter((it) => it.lows && it.colour === line.colour);
      return { ...line, depth: line.colour === "other" ? 55 : 20 + 16 * under.length };
    });
    this.strips = this.lines.filter((line) => line.style === "strip");
    this.height = this.strips.length ? STRIP_HEIGHT * this.strips.length + 50 : opensOnLatest ? 270 : 230;
    this.isZoomable = data.axis.kind !== "names" && data.x.length > 8;
    this.reset = element("div.tools.reset", {}, element("button", { click: () => this.zoom() }, "Show all"));
    this.area = element("div.plot", {}, this.reset);
    this.legend = element("div.legend", {});
    this.opensOnLatest = opensOnLatest;
    host.replaceChildren(this.area, this.legend);
    this.fillLegend(MAX_KEYS);
    // The first call draws the chart, once its width is known.
    this.observer = new ResizeObserver(() => requestAnimationFrame(() => this.fit()));
    this.area.style.height = `${this.height}px`;
    this.observer.observe(this.area);
  }

  destroy() {
    this.observer.disconnect();
    this.plot?.destroy();
  }

  fit() {
    const [width, { x }] = [this.area.clientWidth, this.data];
    if (width === 0 || width === this.plot?.width) return;
    if (this.opensOnLatest && !this.plot && x.length > (1.5 * width) / PIXELS_PER_FORECAST) {
      this.window = [x.at(-Math.ceil(width / PIXELS_PER_FORECAST)), x.at(-1)];
    }
    this.draw();
  }

  zoom(window) {
    this.window = window;
    this.draw();
  }

  /** Shows `factor` times as much of the axis, up to the same end. */
  widen(factor) {
    const { x } = this.data;
    const [from, to] = this.window ?? [x[0], x.at(-1)];
    const start = Math.min(to - factor * (to - from), x.findLast((it) => it < to) ?? to);
    this.zoom(start <= x[0] && to >= x.at(-1) ? undefined : [Math.max(start, x[0]), Math.min(to + Math.max(0, x[0] - start), x.at(-1))]);
  }

  fillLegend(limit) {
    if (this.strips.length || this.lines.length < 2) return;
    const entry = (line) => {
      const click = ({ currentTarget }) => {
        line.hidden = !line.hidden;
        currentTarget.setAttribute("aria-pressed", !line.hidden);
        this.draw();
      };
      return element("button", { click, "aria-pressed": !line.hidden }, key(line), element("span.cut", {}, line.name));
    };
    const isMany = this.lines.length > limit;
    const listed = isMany ? this.lines.filter((line) => !line.hidden).slice(0, limit - 2) : this.lines;
    const more = `${this.lines.length - listed.length} more`;
    const button = element("button.more", { click: () => this.fillLegend(Infinity) }, more);
    this.legend.replaceChildren(...listed.map(entry), ...(isMany ? [button] : []));
  }

  /** uPlot's columns, series and bands for the lines that are shown. */
  layers() {
    const { x } = this.data;
    const [columns, series, bands] = [[x], [{}], []];
    const add = (values, options) => {
      columns.push(values);
      return series.push({ points: { show: false }, ...options }) - 1;
    };
    let [below, floor] = [null, x.map(() => 0)];
    for (const line of this.lines.filter((it) => !it.hidden)) {
      const [stroke, values] = [ink(line.colour), line.values];
      if (line.style === "band") {
        const edge = { stroke: faded(line.colour, 0.2), width: x.length > 1 ? 0 : 1, points: { show: x.length === 1 } };
        const ends = [add(values, edge), add(line.lows, edge)];
        bands.push({ series: ends, fill: faded(line.colour, line.colour === "other" ? 0.45 : 0.17) });
      } else if (line.style === "stacked") {
        floor = floor.map((sum, at) => (values[at] == null ? null : sum + values[at]));
        const edge = { stroke: ink("card"), width: line.colour === "other" ? 0.25 : 0.8 };
        const top = add(floor, { ...edge, fill: below ? undefined : stroke });
        if (below) bands.push({ series: [top, below], fill: stroke });
        below = top;
      } else if (line.style === "bars") {
        add(values, { fill: stroke, width: 0, paths: uPlot.paths.bars({ size: [0.78, 64] }) });
      } else if (line.style === "dots") {
        const isCrowded = this.visible().length > this.area.clientWidth / 3;
        const size = this.data.axis.kind === "names" ? 8 : isCrowded ? 2 : 4;
        add(values, { stroke, paths: () => null, points: { show: true, size, width: 0, fill: stroke } });
      } else if (line.style === "strip") {
        add(values, { paths: () => null });
      } else {
        // A value with no neighbour would draw no line.
        const alone = values.flatMap((it, at) => (it != null && values[at - 1] == null && values[at + 1] == null ? [at] : []));
        const points = { show: x.length <= 16, filter: () => (x.length > 16 && alone.length ? alone : null), size: 6, width: 0, fill: stroke };
        add(values, { stroke, width: line.colour === "actual" ? 1 : line.colour === "ensemble" ? 2 : 1.6, dash: DASHES[line.style]?.map((it) => it * devicePixelRatio), points });
      }
    }
    if (series.length === 1) add(x.map(() => null), {});
    return { columns, series, bands };
  }

  visible() {
    const [from, to] = this.window ?? [-Infinity, Infinity];
    return this.data.x.filter((it) => from <= it && it <= to);
  }

  scales() {
    const { x, axis, unit } = this.data;
    const margin = axis.kind === "names" ? 0.6 : x.length > 1 ? 0 : axis.kind === "time" ? DAY : 1;
    const xRange = this.window ?? [x[0] - margin, x.at(-1) + margin];
    const isStacked = this.lines.some((line) => line.style === "stacked");
    const yRange = (_, low, high) => {
      if (this.strips.length) return [0, this.strips.length];
      if (isStacked) return [0, 100];
      if (low == null) return unit === "log" ? [1, 10] : [0, 1];
      if (unit === "log") return [low / 1.2, high * 1.2];
      if (unit !== "plain") [low, high] = [Math.min(low, 0), Math.max(high, 0)];
      const pad = 0.05 * (high - low) || 0.05 * Math.abs(high) || 1;
      return [low === 0 && unit !== "plain" ? 0 : low - pad, high + pad];
    };
    return {
      x: { time: axis.kind === "time", distr: axis.kind === "log" ? 3 : 1, range: () => xRange },
      y: { distr: unit === "log" ? 3 : 1, range: yRange },
    };
  }

  axes() {
    const { x, axis, axis_label: label, unit } = this.data;
    const base = { stroke: ink("soft"), font: FONT, ticks: { show: false }, gap: 5, grid: { stroke: ink("grid"), width: 1 } };
    const across = { ...base, grid: { show: false }, size: 38, lineGap: 1.25, space: 64, values: TIME_LABELS };
    if (axis.kind !== "time") {
      const incrs = [...Array(19).keys()].flatMap((power) => [1, 2, 5].map((it) => it * 10 ** power));
      Object.assign(across, { label, labelFont: FONT, labelSize: 16, size: 22, incrs, values: (_, all) => ticks(all) });
    }
    if (axis.kind === "log") Object.assign(across, { splits: () => spaced(x, 10), filter: (_, all) => all });
    if (axis.kind === "names") {
      const room = (this.area.clientWidth - 50) / (6.5 * Math.max(...axis.names.map((it) => it.length)) + 12);
      Object.assign(across, { splits: () => spaced(x, room), values: (_, all) => all.map((at) => axis.names[at]) });
    }
    const values = (_, all) => ticks(all).map((text) => (text && unit === "percent" ? `${text}%` : text));
    const size = ({ ctx }, labels) => {
      ctx.font = FONT;
      return 10 + Math.max(16, ...(labels ?? []).map((text) => ctx.measureText(text ?? "").width));
    };
    const up = { ...base, space: 34, values, size };
    if (unit === "log") {
      const splits = (_, __, low, high) => {
        const decades = Array.from({ length: Math.log10(high / low) + 2 }, (_, at) => 10 ** (Math.floor(Math.log10(low)) + at));
        const parts = high < 5 * low ? [1, 1.5, 2, 3, 4, 5, 6, 8] : high < 300 * low ? [1, 2, 5] : [1];
        return decades.flatMap((decade) => parts.map((it) => it * decade)).filter((it) => low <= it && it <= high);
      };
      Object.assign(up, { splits, filter: (_, all) => all });
    }
    if (this.strips.length) {
      const room = Math.floor(this.area.clientWidth / 22);
      const names = this.strips.map(({ name }) => (name.length > room ? `${name.slice(0, room - 1)}…` : name));
      const splits = () => names.map((_, row) => names.length - row - 0.5);
      Object.assign(up, { grid: { show: false }, space: 1, splits, values: () => names });
    }
    return [across, up];
  }

  draw() {
    const { columns, series, bands } = this.layers();
    this.plot?.destroy();
    this.reset.hidden = !this.window || this.opensOnLatest;
    const select = ({ select: { left, width } }) => {
      const window = [left, left + width].map((it) => this.plot.posToVal(it, "x"));
      if (width > 4) setTimeout(() => this.zoom(window));
    };
    const options = {
      width: this.area.clientWidth,
      height: this.height,
      padding: [8, 14, 0, 0],
      series,
      bands,
      scales: this.scales(),
      axes: this.axes(),
      legend: { show: false },
      tzDate: (seconds) => uPlot.tzDate(new Date(1000 * seconds), "Etc/UTC"),
      cursor: {
        y: false,
        points: { show: false },
        drag: { x: this.isZoomable, y: false, setScale: false },
        bind: { dblclick: () => () => setTimeout(() => this.zoom()) },
      },
      hooks: {
        setSelect: [select],
        setCursor: [(plot) => this.hover(plot)],
        drawAxes: [(plot) => (this.strips.length ? this.drawStrips(plot) : this.drawZero(plot))],
      },
    };
    this.plot = new uPlot(options, columns, this.area);
    this.plot.over.addEventListener("mouseleave", () => (tip.hidden = true));
  }

  drawZero(plot) {
    const [{ ctx, bbox }, { min, max }] = [plot, plot.scales.y];
    if (this.data.unit === "plain" || min > 0 || max < 0) return;
    ctx.fillStyle = ink("other");
    ctx.fillRect(bbox.left, Math.round(plot.valToPos(0, "y", true)), bbox.width, devicePixelRatio);
  }

  drawStrips(plot) {
    const [{ ctx, bbox }, { x }] = [plot, this.data];
    const height = bbox.height / this.strips.length;
    const edge = (at) => {
      const middle = (x[Math.max(at - 1, 0)] + x[Math.min(at, x.length - 1)]) / 2;
      return Math.round(Math.min(Math.max(plot.valToPos(middle, "x", true), bbox.left), bbox.left + bbox.width));
    };
    this.strips.forEach((line, row) => {
      ctx.fillStyle = ink(/^c\d/.test(line.colour) ? line.colour : "soft");
      line.values.forEach((value, at) => {
        if (value == null) return;
        ctx.globalAlpha = 0.08 + 0.0092 * value;
        ctx.fillRect(edge(at), bbox.top + row * height, edge(at + 1) - edge(at), 0.75 * height);
      });
    });
    ctx.globalAlpha = 1;
  }

  hover({ cursor: { idx: at, left, top }, over }) {
    if (at == null || left < 0) return;
    const { x, axis, axis_label: label, unit } = this.data;
    const show = (value) => number(value, unit === "plain" ? 8 : 4) + (unit === "percent" ? "%" : "");
    let lines = this.lines.filter((line) => !line.hidden && line.values[at] != null);
    if (this.strips.length) lines = lines.filter((line) => line === this.strips[Math.floor((top / over.clientHeight) * this.strips.length)]);
    else if (unit === "plain") lines.reverse();
    else lines = lines.sort((a, b) => b.values[at] - a.values[at]).slice(0, 12);
    const row = (line) => {
      const value = (line.lows ? `${show(line.lows[at])} to ` : "") + show(line.values[at]);
      return element("p", {}, key(line), element("span.cut", {}, line.name), element("b", {}, value));
    };
    this.place ??= axis.kind === "time" ? clock(x) : axis.kind === "names" ? (it) => axis.names[it] : count;
    tip.replaceChildren(element("p.soft", {}, `${label}: ${this.place(x[at])}`), ...lines.map(row));
    tip.hidden = false;
    const [box, { offsetWidth: width, offsetHeight: height }] = [over.getBoundingClientRect(), tip];
    const [pointer, page] = [box.left + left, document.documentElement.clientWidth];
    tip.style.left = `${Math.max(4, pointer + width + 20 > page ? pointer - width - 14 : pointer + 14)}px`;
    tip.style.top = `${Math.max(4, Math.min(box.top + top - height / 2, innerHeight - height - 4))}px`;
  }
}

/** Every so many of the values, so that no more than `room` are left. */
function spaced(values, room) {
  const stride = Math.ceil(values.length / Math.max(1, Math.floor(room)));
  return values.filter((_, at) => at % stride === 0);
}
