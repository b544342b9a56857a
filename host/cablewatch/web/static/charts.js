// Draws what web/charts.py packs: panels of evenly spaced series that share one time axis.
"use strict";
const showChart = (() => {
  const LEFT = 54, RIGHT = 10, TOP = 6, AXIS = 22, MISSING = -32768;
  const CLOCK_STEPS = [60, 300, 900, 3600, 10800, 21600, 86400, 172800, 604800, 2592000, 7776000];
  const charts = new Map();

  function add(parent, tag, className = "", text = "") {
    return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent: text }));
  }

  function unpack({ data, scale }) {
    const counts = new Int16Array(Uint8Array.from(atob(data), (c) => c.charCodeAt(0)).buffer);
    return Float32Array.from(counts, (count) => (count === MISSING ? NaN : count * scale));
  }

  function roundStep(least) {
    const decade = 10 ** Math.floor(Math.log10(least));
    return decade * [1, 2, 5, 10].find((k) => decade * k >= least);
  }

  function ticks(low, high, step, origin = 0) {
    const found = [];
    for (let k = Math.ceil((low - origin) / step); origin + k * step <= high; k++) found.push(origin + k * step);
    return found;
  }

  const words = (value, digits = 4) => (value + 0).toLocaleString("en", { maximumSignificantDigits: digits });

  function clock(seconds, withDate, withTime) {
    const parts = { ...(withDate && { day: "numeric", month: "short" }), ...(withTime && { hour: "2-digit", minute: "2-digit" }) };
    return new Date(1000 * seconds).toLocaleString("en-GB", parts);
  }

  class Chart {
    constructor(element) {
      this.element = element;
      this.hidden = new Set();
      this.zooms = element.classList.contains("zoom");
      new ResizeObserver(() => this.draw()).observe(element);
    }

    load(text) {
      this.data = JSON.parse(text);
      const panels = this.data?.panels ?? [];
      const layout = JSON.stringify(panels.map((p) => [p.title, p.series.map((s) => s.name)]));
      if (layout !== this.layout) this.build(panels);
      this.layout = layout;
      for (const panel of panels) for (const series of panel.series) series.values = unpack(series);
      this.last = Math.max((panels[0]?.series[0].values.length ?? 0) - 1, 1);
      this.show(0, this.last);
    }

    build(panels) {
      this.element.replaceChildren();
      if (this.zooms) this.buildTools();
      this.views = panels.map((panel, number) => {
        const legend = add(this.element, "div", "legend");
        add(legend, "span", "quiet", panel.unit ? `${panel.title}, ${panel.unit}` : panel.title);
        const readouts = panel.series.map((series, row) => {
          const key = `${number} ${row}`, button = add(legend, series.name ? "button" : "span", series.colour, series.name);
          if (series.name) button.onclick = () => {
            if (!this.hidden.delete(key)) this.hidden.add(key);
            button.classList.toggle("off", this.hidden.has(key));
            this.draw();
          };
          return add(button, "output");
        });
        const canvas = add(this.element, "canvas", panel.slim ? "slim" : "");
        canvas.classList.toggle("last", number === panels.length - 1);
        canvas.setAttribute("role", "img");
        canvas.setAttribute("aria-label", panel.title);
        if (this.zooms) this.listen(canvas);
        return { canvas, readouts };
      });
    }

    buildTools() {
      const tools = add(this.element, "div", "tools");
      this.place = add(tools, "span", "quiet grow");
      const actions = [
        ["‹", "Earlier", () => this.pan(-0.4)], ["›", "Later", () => this.pan(0.4)],
        ["+", "Zoom in", () => this.scale(0.5)], ["−", "Zoom out", () => this.scale(2)],
        ["All", "Show all", () => this.show(0, this.last)],
      ];
      for (const [text, name, onclick] of actions) Object.assign(add(tools, "button", "", text), { onclick, title: name, ariaLabel: name });
    }

    listen(canvas) {
      const index = (event) => {
        const share = (event.offsetX - LEFT) / (canvas.clientWidth - LEFT - RIGHT);
        return this.from + Math.min(Math.max(share, 0), 1) * (this.to - this.from);
      };
      const point = (cursor, anchor) => {
        Object.assign(this, { cursor, anchor });
        this.draw();
      };
      canvas.onpointerdown = (event) => {
        canvas.setPointerCapture(event.pointerId);
        point(index(event), index(event));
      };
      canvas.onpointermove = (event) => point(index(event), this.anchor);
      canvas.onpointerup = (event) => {
        const [from, to] = [this.anchor ?? index(event), index(event)].sort((a, b) => a - b);
        point(index(event));
        if (to - from > (this.to - this.from) / 100) this.show(from, to);
      };
      canvas.onpointerleave = (event) => event.pointerType === "mouse" && point();
      canvas.onpointercancel = () => point();
      canvas.ondblclick = () => this.show(0, this.last);
    }

    pan(share) {
      const shift = share * (this.to - this.from);
      this.show(this.from + shift, this.to + shift);
    }

    /** About the onset while that is in view, since it is what one came to see. */
    scale(factor) {
      const onset = -this.data.start / this.data.step;
      const about = this.data.onset && this.from < onset && onset < this.to ? onset : (this.from + this.to) / 2;
      this.show(about + factor * (this.from - about), about + factor * (this.to - about));
    }

    show(from, to) {
      const span = Math.min(Math.max(to - from, 8), this.last);
      this.from = Math.min(Math.max(from, 0), this.last - span);
      this.to = this.from + span;
      this.draw();
    }

    time(index) {
      return this.data.start + index * this.data.step;
    }

    timeWords(index) {
      const time = this.time(index);
      return this.data.unit === "clock" ? clock(time, true, true) : `${words(time)} ${this.data.unit}`;
    }

    timeTicks(width) {
      const low = this.time(this.from), high = this.time(this.to), least = ((high - low) * 80) / width;
      if (this.data.unit !== "clock") return ticks(low, high, roundStep(least)).map((t) => [t, `${words(t, 6)} ${this.data.unit}`]);
      const step = CLOCK_STEPS.find((s) => s >= least) ?? least, midnight = new Date(1000 * low).setHours(0, 0, 0, 0) / 1000;
      const isDate = (t) => step >= 86400 || (t - midnight) % 86400 === 0;
      return ticks(low, high, step, midnight).map((t) => [t, clock(t, isDate(t), !isDate(t))]);
    }

    draw() {
      if (!this.data || !this.element.clientWidth) return;
      const style = getComputedStyle(this.element), colour = (name) => style.getPropertyValue(`--${name}`);
      if (this.place) {
        const range = `${this.timeWords(this.from)} to ${this.timeWords(this.to)} · drag to zoom`;
        this.place.textContent = this.cursor === undefined ? range : `At ${this.timeWords(Math.round(this.cursor))}`;
      }
      this.data.panels.forEach((panel, number) => {
        const { canvas, readouts } = this.views[number];
        panel.series.forEach(({ values }, row) => {
          const value = values[Math.round(this.cursor)];
          readouts[row].textContent = Number.isFinite(value) ? words(value) : "";
        });
        this.drawPanel(canvas, panel.series.filter((_, row) => !this.hidden.has(`${number} ${row}`)), colour);
      });
    }

    extent(shown) {
      let low = 0, high = 0;
      for (const { values } of shown)
        for (let k = Math.floor(this.from); k <= Math.ceil(this.to); k++) {
          if (values[k] < low) low = values[k];
          if (values[k] > high) high = values[k];
        }
      const margin = 0.06 * (high - low) || 1;
      return [low < 0 ? low - margin : 0, high + margin];
    }

    drawPanel(canvas, shown, colour) {
      const width = canvas.clientWidth, height = canvas.clientHeight, ratio = devicePixelRatio;
      Object.assign(canvas, { width: width * ratio, height: height * ratio });
      const pen = canvas.getContext("2d"), labelled = canvas.classList.contains("last");
      const across = width - LEFT - RIGHT, down = height - TOP - (labelled ? AXIS : TOP), [low, high] = this.extent(shown);
      const x = (index) => LEFT + ((index - this.from) / (this.to - this.from)) * across;
      const xAt = (time) => x((time - this.data.start) / this.data.step);
      const y = (value) => TOP + ((high - value) / (high - low)) * down;
      const rule = (name, ...box) => ((pen.fillStyle = colour(name)), pen.fillRect(...box));
      const label = (text, left, top, textAlign) => (Object.assign(pen, { textAlign, fillStyle: colour("quiet") }), pen.fillText(text, left, top));
      pen.scale(ratio, ratio);
      pen.font = "11px system-ui, sans-serif";
      for (const value of ticks(low, high, roundStep(((high - low) * 18) / down))) {
        rule("grid", LEFT, Math.round(y(value)), across, 1);
        label(words(value), LEFT - 6, y(value) + 4, "right");
      }
      for (const [time, text] of this.timeTicks(across)) {
        rule("grid", Math.round(xAt(time)), TOP, 1, down);
        if (labelled && xAt(time) < width - 24) label(text, xAt(time), height - 6, "center");
      }
      pen.rect(LEFT, 0, across, TOP + down + 1);
      pen.clip();
      if (this.data.onset) rule("bad", Math.round(xAt(0)), TOP, 1, down);
      Object.assign(pen, { lineWidth: 1.4, lineJoin: "round", lineCap: "round" });
      for (const series of shown.slice().reverse()) {
        pen.strokeStyle = colour(series.colour);
        pen.beginPath();
        for (let k = Math.floor(this.from); k <= Math.ceil(this.to); k++) {
          if (!Number.isFinite(series.values[k - 1])) pen.moveTo(x(k) - 0.1, y(series.values[k]));
          pen.lineTo(x(k), y(series.values[k]));
        }
        pen.stroke();
      }
      if (this.cursor !== undefined) rule("quiet", Math.round(x(this.cursor)), TOP, 1, down);
      if (this.anchor !== undefined) rule("selection", x(this.anchor), TOP, x(this.cursor) - x(this.anchor), down);
    }
  }

  function showChart(element, text = element.dataset.chart) {
    if (!charts.has(element)) charts.set(element, new Chart(element));
    charts.get(element).load(text);
  }

  // A long report draws each chart as it comes into view, and all of them for the printer.
  const waiting = new Set(document.querySelectorAll(".chart"));
  const reveal = (element) => waiting.delete(element) && !charts.has(element) && showChart(element);
  const observer = new IntersectionObserver((seen) => seen.forEach((one) => one.isIntersecting && reveal(one.target)), { rootMargin: "1500px" });
  waiting.forEach((element) => observer.observe(element));
  addEventListener("beforeprint", () => waiting.forEach(reveal));
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => charts.forEach((chart) => chart.draw()));
  return showChart;
})();
