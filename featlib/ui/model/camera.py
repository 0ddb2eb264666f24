"""Keeping a 3D chart's camera where the visitor left it.

Streamlit names a plotly chart by its whole figure, so each refit mounts a new chart and plotly's
own `uirevision` never applies. Only the browser knows the camera, so it is handed on there,
until the target changes.
"""

import streamlit as st

CHART_KEY = "surface"

_SCRIPT = f"""<script>
window.featlibCamera ??= (() => {{
  const kept = {{}};
  // Read before each click or key. The camera in plotly's own event is off after a quick drag.
  for (const event of ["pointerdown", "keydown"]) {{
    document.addEventListener(event, () => {{
      kept.camera = kept.chart?._fullLayout?.scene?._scene?.getCamera() ?? kept.camera;
    }}, true);
  }}
  new MutationObserver(() => {{
    const chart = document.querySelector(".st-key-{CHART_KEY} .js-plotly-plot");
    if (!chart?.layout?.scene || chart === kept.chart) return;
    if (chart.layout.meta !== kept.target) kept.camera = null;
    [kept.chart, kept.target] = [chart, chart.layout.meta];
    // Plotly fits a scene to the chart's height, so a narrow chart starts from further back.
    const {{eye, center}} = chart.layout.scene.camera;
    const back = 1.25 * chart.clientHeight / chart.clientWidth;
    const far = {{center, eye: {{x: eye.x * back, y: eye.y * back, z: eye.z * back}}}};
    const camera = kept.camera ?? (back > 1 && back < 3 ? far : null);
    const moved = camera && ["x", "y", "z"].some((k) => Math.abs(camera.eye[k] - eye[k]) > 1e-6);
    if (moved) window.Plotly.relayout(chart, {{"scene.camera": camera}});
  }}).observe(document.body, {{childList: true, subtree: true}});
  return kept;
}})();
</script>"""


def keep_camera() -> None:
    st.html(_SCRIPT, unsafe_allow_javascript=True)
