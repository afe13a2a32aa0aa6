// Runs in the report, after uPlot. backtest/io/output.tsx supplies the data.
const data = JSON.parse(document.getElementById("data").textContent);
const times = data.demand.map((_, minute) => data.start + minute * data.step);
/** Seconds of timeline for each pixel at first, so that a cold start is a few pixels wide. */
const FIRST_SCALE = 45;
const NARROWEST_VIEW = 20 * data.step;
/** A logarithmic axis has no zero, so anything more punctual is drawn at this share. */
const MIN_LATENESS = 0.0001;
/** How near, in pixels, the pointer must be to a point. */
const TIP_REACH = 24;
/** The minutes that one point of the check stands for. */
const CHECK_MINUTES = 15;

// uPlot calls these at each draw, so a change of colour scheme needs only a redraw.
const colour =
  (name, alpha = "") =>
  () =>
    getComputedStyle(document.body).getPropertyValue(`--${name}`) + alpha;

const axis = (options) => ({
  stroke: colour("muted"),
  font: "12px system-ui, sans-serif",
  labelFont: "12px system-ui, sans-serif",
  labelSize: 20,
  grid: { stroke: colour("rule"), width: 1 },
  ticks: { show: false },
  ...options,
});

const formatTime = (options) => {
  const format = new Intl.DateTimeFormat("en-GB", { timeZone: data.timezone, ...options });
  return (time) => format.format(time * 1000);
};
const clock = formatTime({ hour: "2-digit", minute: "2-digit" });
const date = formatTime({ day: "numeric", month: "short" });
const timeLabels = (_, ticks) => ticks.map((time) => (clock(time) === "00:00" ? date(time) : clock(time)));
const percent = (share) => `${Number((share * 100).toPrecision(3))}%`;
const formatCost = (cost) =>
  (data.costTitle.startsWith("Bill") ? "$" : "") +
  cost.toLocaleString("en-US", { notation: "compact", maximumSignificantDigits: 3 });
const fromZero = { range: (_, __, most) => [0, Math.max(1, most * 1.06)] };

/** The width of a chart on A4 or Letter paper, as a share of which each chart is printed. */
const PRINT_WIDTH = 660;

/** A chart that follows the width of `host`, the colour scheme, and the paper. */
function mount(host, options, series, shareOfPage = 1) {
  const chart = new uPlot({ width: host.clientWidth, ...options }, series, host);
  const resize = (width) => chart.batch(() => chart.setSize({ width, height: options.height }));
  new ResizeObserver(() => resize(host.clientWidth)).observe(host);
  addEventListener("beforeprint", () => resize(PRINT_WIDTH * shareOfPage));
  addEventListener("afterprint", () => resize(host.clientWidth));
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => chart.redraw());
  return chart;
}

/** Names the point under the pointer or finger, and every other that it hides. */
function addTips(chart, points) {
  const tip = chart.over.appendChild(Object.assign(document.createElement("div"), { className: "tip", hidden: true }));
  tip.setAttribute("role", "tooltip");
  const show = ({ offsetX, offsetY }) => {
    const away = ({ x, cost }) => Math.hypot(chart.valToPos(x, "x") - offsetX, chart.valToPos(cost, "y") - offsetY);
    const nearest = Math.min(...points.map(away));
    const near = points.filter((point) => away(point) <= Math.min(TIP_REACH, nearest + 3));
    const { clientWidth, clientHeight } = chart.over;
    tip.hidden = near.length === 0;
    tip.textContent = near.map((point) => point.tip).join("\n");
    tip.style.left = `${Math.max(0, Math.min(offsetX + 12, clientWidth - tip.offsetWidth))}px`;
    tip.style.top = `${offsetY > clientHeight / 2 ? offsetY - tip.offsetHeight - 12 : offsetY + 12}px`;
  };
  chart.over.addEventListener("pointermove", show);
  chart.over.addEventListener("pointerdown", show);
  chart.over.addEventListener("mouseleave", () => tip.toggleAttribute("hidden", true));
}

/** Cost against the x of each point, on a logarithmic axis whose first tick stands for anything less. */
function drawScatter(host, lines, { xOf, label, ticks, format, hooks }) {
  const [least, most] = [ticks[0], ticks.at(-1)];
  // Policies often coincide. The two of the first screen are drawn last, and the larger of them under the other.
  const rank = ({ name }) => [data.now.name, data.after.name].indexOf(name);
  const placed = lines
    .toSorted((a, b) => rank(a) - rank(b))
    .map((each) => ({
      ...each,
      points: each.points
        .map((point) => ({ ...point, x: Math.min(most, Math.max(least, xOf(point))) }))
        .sort((a, b) => a.x - b.x || a.cost - b.cost)
        .filter(({ x }, index, all) => x !== all[index - 1]?.x),
    }));
  const series = placed.map(({ name, label, points }) => ({
    label,
    stroke: colour(name),
    width: 1.75,
    spanGaps: true,
    points: { show: true, size: points.length > 1 ? 7 : name === data.now.name ? 16 : 11, fill: colour(name) },
  }));
  const options = {
    height: 320,
    padding: [12, 20, 0, 0],
    cursor: { x: false, y: false, points: { show: false }, drag: { x: false } },
    legend: { live: false, markers: { fill: (_, index) => series[index - 1].stroke() } },
    scales: { x: { time: false, distr: 3, range: () => [least * 0.8, most * 1.1] }, y: fromZero },
    axes: [
      axis({
        label,
        size: 28,
        splits: () => ticks,
        filter: (_, all) => all,
        values: (_, all) => all.map((tick) => (tick === least ? "≤" : "") + format(tick)),
      }),
      axis({ label: data.costTitle, size: 56, values: (_, all) => all.map(formatCost) }),
    ],
    series: [{}, ...series],
    hooks,
  };
  const tables = placed.map(({ points }) => [points.map(({ x }) => x), points.map(({ cost }) => cost)]);
  addTips(
    mount(host, options, uPlot.join(tables)),
    placed.flatMap(({ points }) => points),
  );
}

function drawSlo(chart) {
  const { ctx, bbox } = chart;
  const x = chart.valToPos(Math.max(MIN_LATENESS, data.slo), "x", true);
  const isOnRight = x > bbox.left + bbox.width / 2;
  ctx.save();
  Object.assign(ctx, { strokeStyle: colour("ink")(), fillStyle: colour("ink")(), lineWidth: uPlot.pxRatio });
  Object.assign(ctx, { textAlign: isOnRight ? "right" : "left", textBaseline: "top" });
  ctx.setLineDash([5 * uPlot.pxRatio, 4 * uPlot.pxRatio]);
  ctx.beginPath();
  ctx.moveTo(x, bbox.top);
  ctx.lineTo(x, bbox.top + bbox.height);
  ctx.stroke();
  ctx.fillText(`SLO: ${percent(data.slo)} late`, x + (isOnRight ? -6 : 6) * uPlot.pxRatio, bbox.top);
  ctx.restore();
}

function drawCurves(host) {
  const hasSlo = data.slo !== undefined;
  if (hasSlo) host.setAttribute("aria-description", `A line marks the SLO, at ${percent(data.slo)} late`);
  drawScatter(host, data.curves, {
    xOf: ({ late }) => late,
    label: "Late requests",
    ticks: [MIN_LATENESS, 0.001, 0.01, 0.1, 1],
    format: percent,
    hooks: { draw: hasSlo ? [drawSlo] : [] },
  });
}

function drawCompared(host) {
  const waits = { 1: "1s", 10: "10s", 60: "1m", 600: "10m", 3600: "1h", 86400: "1d" };
  const longest = Math.max(...data.compared.map(({ points }) => points[0].wait));
  drawScatter(host, data.compared, {
    xOf: ({ wait }) => wait,
    label: "p99 wait",
    ticks: Object.keys(waits)
      .map(Number)
      .filter((_, index, all) => index < 3 || all[index - 1] < longest),
    format: (tick) => waits[tick],
    hooks: {},
  });
}

const line = (label, name, options) => ({
  label,
  stroke: colour(name),
  width: 1.75,
  points: { show: false },
  paths: uPlot.paths.stepped({ align: 1 }),
  ...options,
});
const demand = line("Demand", "demand", { width: 1, fill: colour("demand", "38") });
const readyNow = line(data.now.label, data.now.name);
const readyAfter = line(data.after.label, data.after.name);
const timeSeries = { label: "Time", value: (_, time) => (time === null ? "--" : `${date(time)} ${clock(time)}`) };

const overTime = (options) => ({
  tzDate: (time) => uPlot.tzDate(new Date(time * 1000), data.timezone),
  scales: { y: fromZero },
  axes: [axis({ size: 28, space: 60, values: timeLabels }), axis({ size: 42 })],
  ...options,
});

function drawTimeline() {
  const host = document.getElementById("timeline");
  const options = overTime({
    height: 340,
    bands: [{ series: [3, 2], fill: colour("forecast", "50") }],
    // The view's ends are on the element, for screen readers.
    hooks: { setScale: [({ scales: { x } }) => host.setAttribute("aria-description", describe(x.min, x.max))] },
    series: [
      { ...timeSeries },
      { ...demand },
      line("Forecast", "forecast", { width: 0.75 }),
      line("Forecast p90", "forecast", { width: 0.75 }),
      { ...readyNow },
      { ...readyAfter },
      ...(data.floor ? [line("Floor", "ink", { width: 1.25, dash: [4, 4] })] : []),
    ],
  });
  const columns = [
    times,
    data.demand,
    data.p50,
    data.p90,
    data.now.values,
    data.after.values,
    ...(data.floor ? [data.floor] : []),
  ];
  const chart = mount(host, options, columns);

  const [first, last] = [times[0], times.at(-1)];
  const show = (middle, wanted) => {
    const span = Math.min(last - first, Math.max(NARROWEST_VIEW, wanted));
    const min = Math.max(first, Math.min(last - span, middle - span / 2));
    chart.setScale("x", { min, max: min + span });
  };
  show(times[data.peaks[0]?.at ?? 0], host.clientWidth * FIRST_SCALE);
  for (const button of document.querySelectorAll("nav button")) {
    const { pan = 0, zoom = 1 } = button.dataset;
    button.addEventListener("click", () => {
      const { min, max } = chart.scales.x;
      show((min + max) / 2 + (max - min) * Number(pan), (max - min) * Number(zoom));
    });
  }
}

const describe = (from, to) => `${date(from)} ${clock(from)} to ${date(to)} ${clock(to)}`;

function drawPeaks() {
  for (const [index, host] of document.querySelectorAll(".peak").entries()) {
    const { from, to } = data.peaks[index];
    const series = [{}, { ...demand }, { ...readyNow }, { ...readyAfter }];
    const options = overTime({ height: 190, cursor: { show: false }, legend: { show: false }, series });
    const columns = [times, data.demand, data.now.values, data.after.values];
    mount(
      host,
      options,
      columns.map((column) => column.slice(from, to)),
      0.48,
    );
  }
}

function drawCheck(host) {
  const means = (values) =>
    Array.from({ length: Math.ceil(values.length / CHECK_MINUTES) }, (_, index) => {
      const known = values.slice(index * CHECK_MINUTES, (index + 1) * CHECK_MINUTES).filter((value) => value !== null);
      return known.length > 0 ? known.reduce((sum, value) => sum + value) / known.length : null;
    });
  const { name, real, simulated } = data.check;
  const series = [{ ...timeSeries }, { ...demand, label: "Real" }, line("Simulated", name, { width: 1.25 })];
  const starts = times.filter((_, minute) => minute % CHECK_MINUTES === 0);
  mount(host, overTime({ height: 240, series }), [starts, means(real), means(simulated)]);
}

document.querySelectorAll("#check").forEach(drawCheck);
document.querySelectorAll("#curve").forEach(drawCurves);
document.querySelectorAll("#compared").forEach(drawCompared);
drawTimeline();
drawPeaks();
