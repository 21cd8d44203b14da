// Headless Chromium, and reading figures off the page.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const { chromium } = require("playwright-core");

function findChromium() {
  const folders = process.env.PATH.split(":");
  const names = ["chromium", "chromium-browser", "google-chrome"];
  const candidates = names.flatMap((name) => folders.map((folder) => path.join(folder, name)));
  const found = process.env.CHROMIUM ?? candidates.find(fs.existsSync);
  if (!found) throw new Error("put chromium on PATH, or name it in CHROMIUM");
  return found;
}

class Tab {
  /** Console errors, exceptions, dialogs and requests to elsewhere. @type {string[]} */
  problems = [];
  /** After an exception no view will come, so nothing waits for one. @type {Error | undefined} */
  crash;

  /** @param {import("playwright-core").BrowserContextOptions} options */
  static async launch(options = {}) {
    const tab = new Tab();
    tab.browser = await chromium.launch({ executablePath: findChromium() });
    tab.page = await tab.browser.newPage(options);
    tab.page.setDefaultTimeout(60_000);
    tab.page.on("console", (line) => line.type() === "error" && tab.problems.push(line.text()));
    tab.page.on("pageerror", (error) => tab.problems.push((tab.crash = error).stack));
    tab.page.on("dialog", (dialog) => tab.problems.push(dialog.message()) && dialog.dismiss());
    tab.page.on("request", (request) => {
      const isOurs = /^(file:|data:|blob:|https?:\/\/127\.0\.0\.1:)/.test(request.url());
      if (!isOurs) tab.problems.push(request.url());
    });
    return tab;
  }

  /** Waits for the view that `action` leads to. @param {() => Promise<unknown>} action */
  async after(action) {
    await this.page.evaluate(() => document.querySelector("main")?.removeAttribute("aria-busy"));
    await action();
    if (this.crash) throw this.crash;
    await this.page.locator('main[aria-busy="false"]').waitFor();
  }

  /** @param {string} url */
  async open(url) {
    await this.after(() => (url === this.page.url() ? this.page.reload() : this.page.goto(url)));
  }

  /** With white space squeezed. @param {string} selector */
  async texts(selector) {
    const texts = await this.page.locator(selector).evaluateAll((elements) =>
      elements.map((element) => {
        // A card has no text until some later frame finds it on the screen.
        element.closest(".node")?.style.setProperty("content-visibility", "visible");
        return element.innerText;
      }),
    );
    return texts.map((text) => text.replace(/\s+/g, " ").trim());
  }

  /** The axes and labelled lines of the chart with this title, to four digits. @param {string} title */
  chart(title) {
    return this.page.getByRole("img", { name: title, exact: true }).evaluate((canvas) => {
      const { data, options } = globalThis.Chart.getChart(canvas);
      const labelled = data.datasets.filter((line, place) => line.label || place === 0);
      const round = (value) => Number(value.toPrecision(4));
      return {
        axes: ["x", "y"].map((axis) => options.scales[axis].title.text),
        lines: Object.fromEntries(
          labelled.map((line) => [line.label, line.data.map(({ y }) => round(y))]),
        ),
      };
    });
  }

  /** What the first button with this name saves. @param {string} name */
  async download(name) {
    const saved = this.page.waitForEvent("download");
    await this.page.getByRole("button", { name }).first().click();
    return fs.readFileSync(await (await saved).path());
  }
}

module.exports = { Tab };
