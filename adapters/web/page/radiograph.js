// Raw counts, and their way to the screen through a window and a level.

export class Radiograph {
  constructor({ width, height, bits, counts }) {
    Object.assign(this, { width, height, counts, top: 2 ** bits - 1 });
    this.canvas = new OffscreenCanvas(width, height);
    this.image = new ImageData(width, height);
    this.range = this.spread(0, 0, width, height);
  }

  at(x, y) {
    const isInside = x >= 0 && y >= 0 && x < this.width && y < this.height;
    return isInside ? this.counts[Math.floor(y) * this.width + Math.floor(x)] : null;
  }

  /** Give the counts between which all but a few of a box's pixels lie. */
  spread(x1, y1, x2, y2) {
    const step = Math.max(1, Math.round(Math.sqrt((x2 - x1) * (y2 - y1)) / 300));
    const sample = [];
    for (let y = y1; y < y2; y += step) for (let x = x1; x < x2; x += step) sample.push(this.at(x, y));
    const sorted = Uint16Array.from(sample.filter((count) => count != null)).sort();
    const few = Math.floor(sorted.length / 2000);
    return sorted.length ? [sorted[few], sorted.at(-1 - few)] : [0, this.top];
  }

  /** Give a canvas on which `window` counts around `level` run from black to white. */
  shown(level, window, inverted) {
    if (this.key !== (this.key = `${level} ${window} ${inverted}`)) {
      const greys = new Uint32Array(this.top + 1).map((_, count) => {
        const grey = Math.round(255 * Math.min(1, Math.max(0, (count - level) / window + 0.5)));
        return 0xff000000 | (0x010101 * (inverted ? 255 - grey : grey));
      });
      const [pixels, counts] = [new Uint32Array(this.image.data.buffer), this.counts];
      for (let n = 0; n < counts.length; n++) pixels[n] = greys[counts[n]];
      this.canvas.getContext("2d").putImageData(this.image, 0, 0);
    }
    return this.canvas;
  }
}
