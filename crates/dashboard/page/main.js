// Fetches the state and hands it to the views. A report has its state in `REPORT`.

const POLL_MILLISECONDS = 500;
const streamView = new StreamView(find("#stream canvas"), find("#tip"));
const chooser = find("#plan select");
let state = null;

function offerComputations({ computations }) {
  const options = computations.map(({ run, origin, start, end, active, failed }) => {
    const outcome = active ? "running" : `${failed ? "failed after " : ""}${duration(end - start)}`;
    return new Option(`${clock(start)} · ${origin ?? (run ? "a computation" : "futures")} · ${outcome}`, start);
  });
  // The list must not change while it is open.
  if (document.activeElement === chooser) return;
  const chosen = chooser.value;
  chooser.replaceChildren(new Option(REPORT ? "The costliest computation" : "The latest computation", ""), ...options);
  chooser.value = options.some((option) => option.value === chosen) ? chosen : "";
}

function render() {
  const { computations } = state;
  const active = computations.filter((computation) => computation.active);
  const cost = ({ steps }) => sum(steps, (step) => step.seconds);
  const costliest = () => computations.toSorted((a, b) => cost(b) - cost(a))[0];
  const chosen = computations.find(({ start }) => String(start) === chooser.value);
  const planned = chosen ?? (REPORT ? costliest() : computations[0]);
  const pending = sum(active.flatMap((computation) => computation.steps), (step) => step.pending);
  const activity = active.length ? `${counted(active.length, "computation")} running, ${counted(pending, "task")} to go` : "Idle";
  const period = `${duration(state.now - state.since)} from ${new Date(1000 * state.since).toLocaleString()}`;
  find("#summary").textContent = REPORT ? `Report of ${period}` : activity;
  offerComputations(state);
  showProgress(REPORT ? computations.toReversed() : active.length ? active : computations.slice(0, 1));
  streamView.update(state.stream);
  showAdvice(state.advice);
  showWorkers(state.workers, state.now);
  showPlan(planned?.steps ?? []);
  showRunning(state.workers);
  showFailures(state.failures);
}

async function poll() {
  if (!document.hidden) {
    const query = new URLSearchParams(location.search);
    query.set("extent", find("#extent input").checked ? "all" : "latest");
    const answer = await fetch(`api/state?${query}`).then((response) => response.json()).catch(() => null);
    if (answer) {
      state = answer;
      render();
    } else {
      find("#summary").textContent = "The program has ended, or cannot be reached. This is its last state.";
    }
  }
  setTimeout(poll, POLL_MILLISECONDS);
}

chooser.onchange = () => {
  chooser.blur();
  render();
};
find("#theme").onclick = () => {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
  streamView.draw();
};

if (REPORT) {
  find("#extent").hidden = find("#running").hidden = true;
  find("#failures").classList.add("wide");
  state = REPORT;
  render();
} else {
  poll();
}
