// The task stream: a lane for each thread, and a bar for each task or run of tiny tasks.

class StreamView {
  static LABELS = 130;
  static AXIS = 20;

  constructor(canvas, tip) {
    Object.assign(this, { canvas, tip, stream: null, zoom: null, drag: null });
    canvas.onpointerdown = (event) => {
      this.drag = [event.offsetX, event.offsetX];
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => {
      if (!this.drag) return this.describe(event);
      this.drag[1] = event.offsetX;
      this.draw();
    };
    canvas.onpointerup = () => {
      const ends = (this.drag ?? [0, 0]).sort((a, b) => a - b);
      if (ends[1] - ends[0] > 4 && this.range) this.zoom = ends.map((x) => this.timeAt(x));
      this.drag = null;
      this.draw();
    };
    canvas.onpointerleave = () => (tip.hidden = true);
    canvas.ondblclick = () => {
      this.zoom = null;
      this.draw();
    };
    addEventListener("resize", () => this.draw());
  }

  // While zoomed in, it keeps the tasks that it had.
  update(stream) {
    const outline = JSON.stringify([stream.start, stream.bars.length, stream.bars.at(-1)]);
    if (this.zoom || outline === this.outline) return;
    this.outline = outline;
    this.stream = stream;
    const order = stream.lanes.map((_, lane) => lane);
    order.sort((a, b) => stream.lanes[a][0] - stream.lanes[b][0] || stream.lanes[a][1] - stream.lanes[b][1]);
    this.rows = [];
    order.forEach((lane, row) => (this.rows[lane] = row));
    this.draw();
    const legend = (names) => names.map((name) => make("span", {}, swatch(name), name));
    show("stream", stream.names.slice(0, 40), legend, "No task has ended yet.");
  }

  timeAt(x) {
    const [from, to] = this.range;
    return from + ((x - StreamView.LABELS) * (to - from)) / (this.canvas.clientWidth - StreamView.LABELS);
  }

  draw() {
    if (!this.stream) return;
    const { canvas, stream: { lanes, bars, names } } = this;
    const { LABELS, AXIS } = StreamView;
    const height = Math.max(60, Math.min(280, 28 * lanes.length));
    canvas.style.height = `${height + AXIS}px`;
    const width = canvas.clientWidth;
    [canvas.width, canvas.height] = [width * devicePixelRatio, (height + AXIS) * devicePixelRatio];
    canvas.dataset.tasks = sum(bars, (bar) => bar[4]);
    if (!bars.length) return;
    this.range = this.zoom ?? [0, bars.reduce((last, bar) => Math.max(last, bar[3]), 1)];
    const [from, to] = this.range;
    const x = (time) => LABELS + ((time - from) * (width - LABELS)) / (to - from);
    const lane = (this.laneHeight = height / lanes.length);
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    for (const failed of [false, true]) {
      for (const bar of bars) {
        if (bar[5] !== failed || bar[3] < from || bar[2] > to) continue;
        const left = Math.max(LABELS, x(bar[2]));
        const length = x(bar[3]) - left;
        pen.fillStyle = failed ? "#e5372f" : colour(names[bar[1]]);
        const drawn = Math.max(failed ? 3 : 0.7, length - (length > 4 ? 1 : 0));
        pen.fillRect(Math.min(left, width - drawn), lane * (this.rows[bar[0]] + 0.1), drawn, 0.8 * lane);
      }
    }
    pen.fillStyle = getComputedStyle(canvas).color;
    pen.font = "11px system-ui, sans-serif";
    pen.textBaseline = "middle";
    lanes.forEach(([worker, thread], at) => {
      if (this.rows[at] % Math.ceil(14 / lane) === 0) {
        pen.fillText(`${workerName(worker)} · thread ${thread}`, 0, Math.max(6, lane * (this.rows[at] + 0.5)));
      }
    });
    const rough = (110 * (to - from)) / (width - LABELS);
    const step = [1, 2, 5, 10].map((own) => own * 10 ** Math.floor(Math.log10(rough))).find((own) => own >= rough);
    const [unit, symbol] = to >= 2e6 ? [1e6, "s"] : [1e3, "ms"];
    for (let tick = Math.ceil(from / step) * step; x(tick) < width - 40; tick += step) {
      pen.fillRect(x(tick), height, 1, 14);
      pen.fillText(`${+(tick / unit).toFixed(6)} ${symbol}`, x(tick) + 4, height + 10);
    }
    if (this.drag) {
      pen.globalAlpha = 0.3;
      pen.fillRect(this.drag[0], 0, this.drag[1] - this.drag[0], height);
    }
  }

  describe({ offsetX, offsetY }) {
    const row = Math.floor(offsetY / this.laneHeight);
    const [from, to] = this.range ? [this.timeAt(offsetX - 2), this.timeAt(offsetX + 2)] : [];
    const bar = this.stream?.bars.findLast((own) => this.rows[own[0]] === row && own[2] <= to && own[3] >= from);
    this.tip.hidden = !bar;
    if (!bar) return;
    const others = bar[4] > 1 ? ` and ${count(bar[4] - 1)} more` : "";
    const time = duration((bar[3] - bar[2]) / 1e6);
    this.tip.textContent = `${this.stream.names[bar[1]]}${others}: ${time}${bar[5] ? ", failed" : ""}`;
    this.tip.style.left = `${Math.min(offsetX + 24, this.canvas.clientWidth - this.tip.offsetWidth)}px`;
    this.tip.style.top = `${this.canvas.offsetTop + offsetY + 14}px`;
  }
}
