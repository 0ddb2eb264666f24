// The browser's half of live_chart.py. One chart lasts the whole visit, across pages too.

const WIDTH_PER_HEIGHT = 1.3; // the room that a scene needs, with its axis titles

export default function ({ data, parentElement, setTriggerValue }) {
  if (!window.Plotly && data.plotly) {
    document.head.append(Object.assign(document.createElement("script"), { text: data.plotly }));
  }
  if (!window.Plotly) {
    // A click cut short the run that carried it.
    if (!data.plotly) setTriggerValue("missing", true);
    return;
  }
  const live = (window.featlibChart ??= newChart());
  if (live.chart.parentNode !== parentElement) parentElement.append(live.chart);
  live.chart.ariaLabel = data.about;
  live.data = data;
  draw(live);
}

function newChart() {
  const live = { chart: Object.assign(document.createElement("div"), { role: "figure" }) };
  // Without a GPU, Chromium leaves blank the part of an opaque canvas that is scrolled into view.
  live.chart.style.opacity = 0.999;
  new ResizeObserver(() => draw(live)).observe(live.chart);
  return live;
}

function draw(live) {
  const { chart, data } = live;
  const width = chart.clientWidth;
  const style = getComputedStyle(chart);
  const theme = (name) => style.getPropertyValue(`--st-${name}`);
  const wanted = [width, theme("text-color"), data.figure].join();
  if (!width || wanted === live.drawn) return;
  live.drawn = wanted;

  const { data: traces, layout } = JSON.parse(data.figure);
  const { scene } = layout;
  if (layout.uirevision !== live.revision) {
    Plotly.purge(chart);
    live.revision = layout.uirevision;
    live.camera = scene.camera;
  }
  // Plotly keeps the visitor's camera only while the figure's own stays the same, and it notes
  // where a drag ended only if the button came up over the canvas.
  scene.camera = structuredClone(live.camera);
  chart.querySelector(".gl-container canvas")?.dispatchEvent(new MouseEvent("mouseup"));

  // Plotly fits a scene to the chart's height alone, so a narrow chart needs a smaller one.
  const shrink = Math.min(1, width / (WIDTH_PER_HEIGHT * layout.height));
  for (const axis of "xyz") scene.aspectratio[axis] *= shrink;

  layout.width = width;
  layout.paper_bgcolor = "rgba(0, 0, 0, 0)";
  layout.font = { color: theme("text-color"), family: theme("font") };
  layout.modebar = { bgcolor: theme("background-color") };
  Plotly.react(chart, traces, layout, data.config);
}
