// Who the dashboard answers, and its metrics.
"use strict";

const assert = require("node:assert/strict");
const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const http = require("node:http");
const https = require("node:https");
const { text } = require("node:stream/consumers");
const { after, before, describe, it } = require("node:test");
const { Cluster } = require("./cluster.js");
const { smallFleet } = require("./simulated_fleet.js");

/** @param {string} url @param {https.RequestOptions} options */
function request(url, options = {}) {
  return new Promise((resolve, reject) => {
    const sent = (url.startsWith("https") ? https : http).request(url, options, async (reply) =>
      resolve({ status: reply.statusCode, headers: reply.headers, body: await text(reply) }),
    );
    sent.on("error", reject).end();
  });
}

describe("a dashboard without tokens", () => {
  const cluster = new Cluster();
  before(() => cluster.startCoordinator());
  after(() => cluster.stop());

  it("serves metrics that promtool accepts", async () => {
    cluster.importResults(smallFleet());
    await cluster.startWorker("n1");
    cluster.benchctl(
      "submit",
      "--kernel",
      "dot",
      "--sizes",
      "1,2",
      "--node",
      "n2",
      "--wait",
      "5m",
      "--detach",
    );
    const { body } = await request(`${cluster.url}metrics`);
    const check = spawnSync("promtool", ["check", "metrics"], { input: body, encoding: "utf8" });
    assert.equal(check.status, 0, check.stderr);
    for (const line of [
      /^fleetmark_open_jobs 1$/m,
      /^fleetmark_open_points 2$/m,
      /^fleetmark_workers 1$/m,
      /^fleetmark_results_total\{verdict="wrong"\} 1$/m,
      /^fleetmark_device_standing\{node="gpu02",device="GPU-gpu02-1",.*state="slow"\} 1$/m,
    ]) {
      assert.match(body, line);
    }
    const triads = [...body.matchAll(/^\w+bytes_per_second.*GPU-gpu02-1.*"triad".* (\S+)$/gm)];
    assert.deepEqual(
      triads.map(([, rate]) => Math.round(rate / 1e9)),
      [1600],
    );
  });

  it("answers only to its own names", async () => {
    const statusFor = async (host) => (await request(cluster.url, { headers: { host } })).status;
    for (const host of ["localhost:8080", "127.0.0.1", "[::1]:80"]) {
      assert.equal(await statusFor(host), 200, host);
    }
    for (const host of ["other.example", "localhost.other.example:80", "127.0.0.1.other.example"]) {
      assert.equal(await statusFor(host), 403, host);
    }
  });

  it("sets a content security policy", async () => {
    const { headers } = await request(cluster.url);
    assert.match(headers["content-security-policy"], /^default-src 'none'; script-src 'sha256-/);
  });

  it("refuses writes, oversized requests and unknown questions", async () => {
    assert.equal((await request(cluster.url, { method: "POST" })).status, 405);
    const oversized = await request(`${cluster.url}ask?q=${"x".repeat(40_000)}`).catch(() => null);
    assert.ok(oversized === null || oversized.status === 414, "it is refused or hung up on");
    assert.equal((await request(`${cluster.url}ask?q=fleet${"&q=".repeat(50)}`)).status, 400);
    assert.equal((await request(`${cluster.url}ask?q=result&q=%FF`)).status, 400);
    assert.equal((await request(`${cluster.url}ask`)).status, 404);
  });

  it("will not start where other machines could reach it, or on a port in use", () => {
    const serve = (address) =>
      cluster.run("benchd", "--db", "other.db", "--listen", "127.0.0.1:0", "--http", address);
    assert.match(serve("0.0.0.0:0").stderr, /needs TLS and tokens/);
    assert.match(serve(new URL(cluster.url).host).stderr, /dashboard .* already in use/);
  });
});

describe("a dashboard with tokens", () => {
  const cluster = new Cluster();
  const certificate = `${cluster.folder}/benchd.crt`;
  /** @param {string} path @param {string} authorization */
  const statusOf = async (path, authorization) => {
    const options = { ca: fs.readFileSync(certificate), headers: { authorization } };
    return (await request(cluster.url + path, options)).status;
  };
  /** @param {string[]} words */
  const createToken = (...words) => cluster.benchctl("token", "create", ...words).trim();

  before(() => {
    assert.equal(cluster.run("benchd", "init", "--db", cluster.database).status, 0);
    cluster.environment.FLEETMARK_CA_FILE = certificate;
    cluster.environment.FLEETMARK_TOKEN_FILE = `${cluster.folder}/admin.token`;
    return cluster.startCoordinator();
  });
  after(() => cluster.stop());

  it("uses TLS and needs a reader's token, in a header, on every route", async () => {
    assert.match(cluster.url, /^https:/);
    const reader = createToken("viewer", "--role", "reader");
    const worker = createToken("rack", "--role", "worker", "--node", "n[1-4]");
    for (const path of ["", "metrics", "ask?q=jobs"]) {
      assert.equal(await statusOf(path, ""), 401);
      assert.equal(await statusOf(path, "Bearer unknown"), 401);
      assert.equal(await statusOf(path, `Bearer ${worker}`), 403);
      assert.equal(await statusOf(path, `Bearer ${reader}`), 200);
      assert.equal(await statusOf(path, `Basic ${btoa(`anyone:${reader}`)}`), 200);
    }
    assert.equal(await statusOf(`metrics?token=${reader}`, ""), 401);
    cluster.benchctl("token", "revoke", "viewer");
    assert.equal(await statusOf("metrics", `Bearer ${reader}`), 401);
    assert.match(
      cluster.benchctl("token", "list", "--format", "csv"),
      /^viewer,reader,\S+Z,\S+Z,$/m,
    );
  });
});
