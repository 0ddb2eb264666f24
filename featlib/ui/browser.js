// What only the browser can know or do. See browser.py.

const STORAGE_KEY = "featlib";
const DOUBLE_CLICK_MS = 500;
const ONE_SHOT = ".stButton button, .stFormSubmitButton button";

function isUndoOrRedo(target) {
  const icon = target.closest("button")?.querySelector("[data-testid=stIconMaterial]");
  return ["undo", "redo"].includes(icon?.textContent);
}

// By a double click's second half the page may have changed, and offer the next pin or remedy.
function actOnceOnDoubleClicks() {
  let last = null;
  document.addEventListener("click", (click) => {
    if (click.detail === 0) return; // from the keyboard
    const repeats = last
      && click.timeStamp - last.timeStamp < DOUBLE_CLICK_MS
      && Math.hypot(click.x - last.x, click.y - last.y) < 5;
    const isUndo = isUndoOrRedo(click.target);
    const oneShot = click.target.closest(ONE_SHOT) && !(isUndo && last?.isUndo);
    last = { timeStamp: click.timeStamp, x: click.x, y: click.y, isUndo };
    if (oneShot && (repeats || click.detail > 1)) click.stopPropagation();
  }, true);
}

// Streamlit makes a history entry of every change to the address, so Back would never leave.
function keepOneHistoryEntryForEachPage() {
  const push = history.pushState.bind(history);
  history.pushState = (state, title, address) => {
    const samePage = new URL(address, location.href).pathname === location.pathname;
    if (samePage) history.replaceState(state, title, address);
    else push(state, title, address);
  };
}

// The browser would scroll to keep the page still, and so hide a message put in above it.
function showTopOfPage() {
  const main = document.querySelector("[data-testid=stMain]");
  main.style.overflowAnchor = "none";
  main.scrollTo({ top: 0 });
}

// Storage can be forbidden, full or hold anything; the app then starts afresh on a reload.
function stored(storage) {
  try {
    return JSON.parse(window[storage].getItem(STORAGE_KEY)) ?? {};
  } catch {
    return {};
  }
}

function store(storage, values) {
  try {
    window[storage].setItem(STORAGE_KEY, JSON.stringify(values));
  } catch {}
}

export default function ({ data, setStateValue }) {
  if (!window.featlibSteady) {
    window.featlibSteady = true;
    actOnceOnDoubleClicks();
    keepOneHistoryEntryForEachPage();
  }
  if (data.asking) {
    setStateValue("memory", { ...stored("localStorage"), ...stored("sessionStorage") });
  } else {
    store("localStorage", data.everyTab);
    store("sessionStorage", data.thisTab);
    if (data.messagesSaid > (window.featlibMessagesSaid ?? 0)) showTopOfPage();
    window.featlibMessagesSaid = data.messagesSaid;
  }
}
