// A real daemon in a temporary folder. ALLOT names the binary, if it is not the debug build.

import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const ALLOT =
  process.env.ALLOT ?? fileURLToPath(new URL("../../target/debug/allot", import.meta.url));

export class Daemon {
  folder = mkdtempSync(join(tmpdir(), "allot-console-"));
  address = "http://127.0.0.1:0";
  #options = {
    cwd: this.folder,
    env: { PATH: process.env.PATH, ALLOT_STATE_DIR: join(this.folder, "state") },
  };
  /** @type {import("node:child_process").ChildProcess | undefined} */
  #process;

  /** @param {string} config */
  constructor(config) {
    this.configure(config);
  }

  /** @param {string} name @param {string} text */
  write(name, text) {
    writeFileSync(join(this.folder, name), text);
  }

  /** @param {string} config */
  configure(config) {
    this.write("allot.yaml", `watch: false\n${config}`);
  }

  /** After a stop, on the same port again. */
  async start() {
    const child = spawn(
      ALLOT,
      ["serve", "--config", "allot.yaml", "--listen", new URL(this.address).host],
      this.#options,
    );
    this.#process = child;
    let log = "";
    await new Promise((resolve, reject) => {
      child.stderr.on("data", (text) => (log += text).includes("ready, with") && resolve(null));
      child.on("error", reject).on("exit", () => reject(new Error(log)));
    });
    this.address = /http:\S+/.exec(log)?.[0] ?? "";
    return this;
  }

  async stop() {
    if (this.#process?.kill()) await once(this.#process, "exit");
  }

  /** Runs the command line. @param {string} line split at spaces @param {string[]} more */
  allot(line, ...more) {
    return execFileSync(ALLOT, [...line.split(" "), ...more], {
      ...this.#options,
      encoding: "utf8",
      stdio: "pipe",
    });
  }

  /** @param {string} line */
  json(line) {
    return JSON.parse(this.allot(`--json ${line}`));
  }

  async remove() {
    for (const verb of ["cancel", "wait"]) spawnSync(ALLOT, [verb, "all"], this.#options);
    await this.stop();
    rmSync(this.folder, { recursive: true, maxRetries: 5 });
  }
}
