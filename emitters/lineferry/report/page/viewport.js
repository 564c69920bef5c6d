// Pans and zooms the graph's canvas.

import { h } from "./elements.js";

const MARGIN = 24;
const LEAST_READABLE_SCALE = 0.72;
const SETTLING_MILLIS = 150;

export class Viewport {
  canvas = h("div", { id: "canvas" });
  frame = h("div", { id: "viewport" }, this.canvas);
  view = { x: 0, y: 0, scale: 1 };
  #size = { width: 0, height: 0 };
  #onSettled;
  #timer;

  /** `onSettled` is called once the reader has stopped moving the graph. */
  constructor(onSettled) {
    this.#onSettled = onSettled;
    this.frame.addEventListener("pointerdown", (event) => this.#drag(event));
    this.frame.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    addEventListener("popstate", () => clearTimeout(this.#timer));
  }

  /** The frame grows with the graph, within the bounds that the styles set. They also fit it on paper. */
  hold(size) {
    this.#size = size;
    const scale = Math.max(
      Math.min(1, (this.frame.clientWidth - 2 * MARGIN) / size.width),
      LEAST_READABLE_SCALE,
    );
    this.frame.style.setProperty("--wanted", `${Math.ceil(size.height * scale) + 2 * MARGIN}px`);
    this.frame.style.setProperty("--width", size.width);
    this.frame.style.setProperty("--height", size.height);
  }

  restore({ x, y, scale }) {
    this.view = { x, y, scale };
    this.canvas.style.transform = `translate(${Math.round(x)}px, ${Math.round(y)}px) scale(${scale})`;
  }

  /** Show all of the graph or, where that would be unreadable, the part around `box`. */
  frameAround(box) {
    const scale = Math.max(this.#fittingScale(), LEAST_READABLE_SCALE);
    const offset = (room, whole, middle) => {
      const spare = room - whole * scale;
      if (spare >= 0) return spare / 2;
      return Math.min(MARGIN, Math.max(room / 2 - middle * scale, spare - MARGIN));
    };
    const x = offset(this.frame.clientWidth, this.#size.width, box.x + box.width / 2);
    this.restore({ x, y: offset(this.frame.clientHeight, this.#size.height, box.y), scale });
  }

  fit() {
    const scale = this.#fittingScale();
    const x = (this.frame.clientWidth - this.#size.width * scale) / 2;
    this.#move({ x, y: (this.frame.clientHeight - this.#size.height * scale) / 2, scale });
  }

  zoom(factor, aroundX = this.frame.clientWidth / 2, aroundY = this.frame.clientHeight / 2) {
    const { x, y, scale } = this.view;
    const least = Math.min(0.25, this.#fittingScale() / 2, scale);
    const change = Math.min(2, Math.max(least, scale * factor)) / scale;
    this.#move({
      x: aroundX - (aroundX - x) * change,
      y: aroundY - (aroundY - y) * change,
      scale: scale * change,
    });
  }

  /** Pan by a distance on the canvas. */
  shift(right, down) {
    const { x, y, scale } = this.view;
    this.restore({ x: x + right * scale, y: y + down * scale, scale });
  }

  /** Pan just far enough for `box` to be in sight. */
  bringIn(box) {
    const { x, y, scale } = this.view;
    const offset = (now, room, start, length) =>
      Math.max(MARGIN - start * scale, Math.min(now, room - MARGIN - (start + length) * scale));
    this.restore({
      x: offset(x, this.frame.clientWidth, box.x, box.width),
      y: offset(y, this.frame.clientHeight, box.y - box.height / 2, box.height),
      scale,
    });
  }

  #move(view) {
    this.restore(view);
    clearTimeout(this.#timer);
    this.#timer = setTimeout(this.#onSettled, SETTLING_MILLIS);
  }

  #fittingScale() {
    const room = (length) => Math.max(1, length - 2 * MARGIN);
    const { clientWidth, clientHeight } = this.frame;
    return Math.min(1, room(clientWidth) / this.#size.width, room(clientHeight) / this.#size.height);
  }

  /** A finger may start on a card, as there is little else on a phone. Up and down, it scrolls the page. */
  #drag(down) {
    const isOnCard = down.target.closest("button");
    if (down.button !== 0 || !down.isPrimary || (isOnCard && down.pointerType === "mouse")) return;
    const [x, y] = [this.view.x - down.clientX, this.view.y - down.clientY];
    const drag = new AbortController();
    const listen = (type, act) =>
      this.frame.addEventListener(type, (event) => event.isPrimary && act(event), { signal: drag.signal });
    if (!isOnCard) this.frame.setPointerCapture(down.pointerId);
    listen("pointermove", (move) => this.#move({ ...this.view, x: x + move.clientX, y: y + move.clientY }));
    listen("pointerup", () => drag.abort());
    listen("pointercancel", () => {
      this.#move({ ...this.view, x: x + down.clientX, y: y + down.clientY });
      drag.abort();
    });
  }

  /** A plain wheel is left to scroll the page. A trackpad's pinch arrives with Ctrl held. */
  #wheel(event) {
    const { x, y, scale } = this.view;
    if (event.ctrlKey || event.metaKey) {
      const { left, top } = this.frame.getBoundingClientRect();
      this.zoom(
        Math.exp(-Math.max(-25, Math.min(25, event.deltaY)) / 120),
        event.clientX - left,
        event.clientY - top,
      );
    } else if (this.frame.closest(".large")) this.#move({ x: x - event.deltaX, y: y - event.deltaY, scale });
    else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) this.#move({ x: x - event.deltaX, y, scale });
    else return;
    event.preventDefault();
  }
}
