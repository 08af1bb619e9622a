"use strict";

// Lanes and log rows are drawn in batches, so that a spec with hundreds of pods opens at once.
const LANES_AT_FIRST = 60;
const LOG_REACH = 150;

// Every text reaches the page through append, which never parses markup.
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

function button(text, onclick) {
  return Object.assign(element("button", "", text), { onclick });
}

function input(properties) {
  return Object.assign(element("input", ""), properties);
}

const seconds = (ms, digits = 3) => (ms / 1000).toFixed(digits) + "s";
const percent = (fraction) => (100 * fraction).toFixed(3) + "%";
const describe = (item) => item.label + (item.detail && "  " + item.detail);

// makeScale maps a time to a fraction of the width. Operators act in bursts between long waits,
// so shrinking gives each gap between two happenings only the square root of its length.
function makeScale(times, shrink) {
  const positions = new Map([[times[0], 0]]);
  let total = 0;
  for (let i = 1; i < times.length; i++) {
    const gap = times[i] - times[i - 1];
    total += shrink ? Math.sqrt(gap) : gap;
    positions.set(times[i], total);
  }
  return (time) => positions.get(time) / (total || 1);
}

class Timeline {
  constructor(root) {
    const data = JSON.parse(root.firstElementChild.textContent);
    this.lanes = data.lanes;
    for (const lane of this.lanes) {
      lane.items = lane.items.map(([at, length, tone, label, detail]) => (
        { lane, at, length, tone: data.texts[tone], label: data.texts[label], detail: data.texts[detail] }));
    }
    this.items = this.lanes.flatMap((lane) => lane.items);
    if (data.violation !== undefined) {
      const lane = { name: "First violation", items: [] };
      this.violation = { lane, at: data.violation, length: -1, tone: "bad violation", label: data.detail, detail: "" };
      lane.items.push(this.violation);
      this.items.push(this.violation);
    }
    this.items.sort((a, b) => a.at - b.at);
    const ends = this.items.flatMap((item) => [item.at, item.at + Math.max(0, item.length)]);
    this.times = [...new Set([0, data.length, ...ends])].sort((a, b) => a - b);
    this.limit = LANES_AT_FIRST;

    this.chart = element("div", "chart");
    this.log = element("div", "log");
    this.log.tabIndex = 0;
    this.chart.onkeydown = (event) => this.step(event, this.neighbourInChart(event.key));
    this.log.onkeydown = (event) => this.step(event, this.rows[this.rows.indexOf(this.chosen) + { ArrowUp: -1, ArrowDown: 1 }[event.key]]);
    root.append(this.makeControls(), this.chart, this.log);
    this.chosen = this.violation;
    this.draw();
  }

  makeControls() {
    const redraw = () => this.draw();
    this.filter = input({ type: "search", placeholder: "Filter lanes", ariaLabel: "Filter lanes", oninput: redraw });
    this.zoom = input({ type: "range", min: 0, max: 6, step: 0.5, value: 0, oninput: redraw });
    this.shrink = input({ type: "checkbox", checked: true, oninput: redraw });
    this.more = button("", () => { this.limit = Infinity; this.draw(); });
    const keys = { active: "running or write", good: "success", warning: "warning", bad: "failure", fault: "injected" };
    return element("div", "controls", this.filter, element("label", "", "Zoom ", this.zoom),
      element("label", "", this.shrink, " Shrink idle time"), this.more,
      ...Object.entries(keys).map(([tone, text]) => element("span", "key muted " + tone, text)));
  }

  draw() {
    const matching = this.lanes.filter((lane) => lane.name.toLowerCase().includes(this.filter.value.trim().toLowerCase()));
    const shown = matching.filter((lane, i) => i < this.limit || lane.culprit);
    this.more.textContent = `Show ${matching.length - shown.length} more lanes`;
    this.more.hidden = shown.length === matching.length;

    this.scale = makeScale(this.times, this.shrink.checked);
    const zoom = 2 ** this.zoom.value;
    const sheet = element("div", "sheet", this.drawAxis(zoom), ...shown.map((lane) => this.drawLane(lane)));
    sheet.style.width = percent(zoom);
    if (this.violation) {
      const line = this.place(element("div", ""), this.violation.at);
      line.onclick = () => this.pick(this.violation, true);
      sheet.append(element("div", "overlay", line));
    }
    this.chart.replaceChildren(sheet);

    this.drawn = [this.violation?.lane, ...shown].filter((lane) => lane?.items.length);
    const inLog = new Set(matching);
    this.rows = this.items.filter((item) => inLog.has(item.lane) || item === this.violation);
    this.choose(this.chosen);
    const culprit = sheet.querySelector(".culprit");
    if (culprit && culprit.offsetTop > this.chart.clientHeight) {
      this.chart.scrollTop = culprit.offsetTop - this.chart.clientHeight / 2;
    }
  }

  place(node, at) {
    node.style.left = percent(this.scale(at));
    return node;
  }

  mark(item, node) {
    const title = `${seconds(item.at)}  ${item.lane.name}  ${describe(item)}`;
    item.node = Object.assign(this.place(node, item.at), { title, role: "button", tabIndex: -1, onclick: () => this.pick(item, true) });
    node.onfocus = () => { this.focused = item; };
    return node;
  }

  // Left and right stay in a lane, and up and down go to the nearest mark of the next.
  neighbourInChart(key) {
    const from = this.focused;
    if (!from || key === "Enter" || key === " ") return from;
    const { items } = from.lane;
    const lane = this.drawn[this.drawn.indexOf(from.lane) + { ArrowUp: -1, ArrowDown: 1 }[key]];
    const nearest = lane?.items.reduce((a, b) => (Math.abs(b.at - from.at) < Math.abs(a.at - from.at) ? b : a));
    return nearest ?? items[items.indexOf(from) + { ArrowLeft: -1, ArrowRight: 1 }[key]];
  }

  step(event, item) {
    if (!item) return;
    event.preventDefault();
    if (event.currentTarget === this.chart) item.node.focus();
    this.pick(item, event.currentTarget === this.chart);
  }

  drawAxis(zoom) {
    const track = element("div", "track");
    const room = 90 / (Math.max(300, this.chart.clientWidth - 260) * zoom);
    let next = 0;
    for (const time of this.times) {
      if (this.scale(time) >= next && this.scale(time) < 1 - room / 2) {
        track.append(this.place(element("span", "tick", seconds(time, zoom > 2 ? 3 : 2)), time));
        next = this.scale(time) + room;
      }
    }
    if (this.violation) {
      const { at } = this.violation;
      track.append(this.mark(this.violation, element("span", this.scale(at) > 0.5 ? "flag late" : "flag", "violation at " + seconds(at, 2))));
    }
    return element("div", "lane axis", element("div", "name"), track);
  }

  drawLane(lane) {
    const track = element("div", "track");
    const captioned = lane.group === "steps" || lane.group === "faults";
    lane.items.forEach((item, i) => {
      const lasts = item.length >= 0;
      track.append(this.mark(item, element("div", (lasts ? "state " : "moment ") + item.tone, lasts ? item.label : "")));
      if (lasts) {
        item.node.style.width = percent(this.scale(item.at + item.length) - this.scale(item.at));
      } else if (captioned) {
        const caption = this.place(element("span", "caption", item.label), item.at);
        caption.style.width = percent((i + 1 < lane.items.length ? this.scale(lane.items[i + 1].at) : 1) - this.scale(item.at));
        track.append(caption);
      }
    });
    const name = element("div", "name", lane.name);
    name.title = lane.name;
    return element("div", `lane ${lane.group}${lane.culprit ? " culprit" : ""}`, name, track);
  }

  // pick is choose for the reader, whose window follows the line in the log.
  pick(item, fromChart) {
    this.choose(item, fromChart);
    this.log.querySelector(".chosen")?.scrollIntoView({ block: "nearest" });
  }

  // choose marks an item in the chart and in the log, and scrolls both to it. Its mark is the one that Tab stops at.
  choose(item, fromChart) {
    this.chart.querySelector("[tabindex='0']")?.setAttribute("tabindex", -1);
    (item?.node?.isConnected ? item.node : this.drawn[0]?.items[0].node)?.setAttribute("tabindex", 0);
    this.chosen?.node?.classList.remove("chosen");
    this.chosen = item;
    if (item?.node?.isConnected) {
      item.node.classList.add("chosen");
      if (!fromChart) {
        this.chart.scrollLeft = item.node.parentNode.offsetLeft + item.node.offsetLeft - this.chart.clientWidth * 0.7;
      }
    }
    this.drawLog(Math.max(0, this.rows.indexOf(item)));
  }

  drawLog(middle) {
    const from = Math.max(0, middle - LOG_REACH);
    const to = Math.min(this.rows.length, middle + LOG_REACH);
    const rows = this.rows.slice(from, to).map((item) => {
      const row = element("div", `row ${item.tone}${item === this.chosen ? " chosen" : ""}`,
        element("span", "", seconds(item.at)), element("span", "", item.lane.name), element("span", "", describe(item)));
      row.onclick = () => getSelection().isCollapsed && this.pick(item);
      return row;
    });
    this.log.replaceChildren(...rows);
    if (from > 0) this.log.prepend(button(`${from} earlier`, () => this.drawLog(from)));
    if (to < this.rows.length) this.log.append(button(`${this.rows.length - to} later`, () => this.drawLog(to)));
    const { offsetTop = 0, offsetHeight = 0 } = rows[middle - from] ?? {};
    this.log.scrollTop = Math.min(offsetTop, offsetTop + offsetHeight - this.log.clientHeight * 0.85);
  }
}

// A timeline is built when it first comes into sight.
function drawOpenTimelines() {
  for (const root of document.querySelectorAll(".timeline")) {
    if (root.childElementCount === 1 && !root.closest("details:not([open])")) new Timeline(root);
  }
}

const nav = document.querySelector("nav");
const search = nav?.querySelector("[type=search]");
const boxes = [...document.querySelectorAll("nav [type=checkbox]")];

// filter shows the requirements that have every word, and the one that is named. The browser's history keeps it for the way back.
function filter(named) {
  const words = search.value.toLowerCase().split(/\s+/);
  const off = boxes.filter((box) => !box.checked).map((box) => box.value);
  history.replaceState({ query: search.value, off }, "");
  const all = [...document.querySelectorAll("[data-words]")];
  const matching = new Set(all.filter(({ dataset }) => (
    !off.includes(dataset.outcome) && words.every((word) => dataset.words.toLowerCase().includes(word)))));
  for (const result of all) result.hidden = !matching.has(result) && result !== named;
  for (const section of document.querySelectorAll("main section")) section.hidden = !section.querySelector("[data-words]:not([hidden])");
  const count = matching.size ? `${matching.size} of ${all.length} requirements match.` : "No requirement matches.";
  nav.querySelector("output").textContent = matching.size === all.length ? "" : count;
}

// The address may name a requirement, as in report.html#suspend-with-ttl.
function arrive() {
  const named = document.getElementById(location.hash.slice(1));
  if (nav && history.state) {
    search.value = history.state.query;
    for (const box of boxes) box.checked = !history.state.off.includes(box.value);
  }
  if (nav) filter(named);
  if (named) named.open = true;
  drawOpenTimelines();
  named?.scrollIntoView();
}

nav?.addEventListener("input", () => filter());
document.addEventListener("toggle", drawOpenTimelines, true);
addEventListener("hashchange", arrive);
arrive();
