import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { BelayError, FileError, Session, UndoError } from "belay-shell";

import { scratch } from "./support.mjs";

test("nothing is allowed by default", async () => {
  const output = await (await Session.open()).run("echo hi");
  assert.deepEqual([output.status, output.stdout], [127, ""]);
  assert.equal(output.refusals[0].subject, "echo hi");
});

test("state lasts until a reset, and calls keep their order", async (t) => {
  const { open, work } = scratch(t);
  const session = await open({ env: { GIVEN: "é", ABSENT: undefined } });
  const first = session.run("sleep 0.05; x=1; mkdir sub; cd sub");
  assert.equal((await session.run("/bin/echo $x $GIVEN")).stdout, "1 é\n");
  assert.equal((await first).cwd, join(work, "sub"));
  await session.reset();
  assert.equal((await session.run("echo $x $GIVEN $PWD")).stdout, `é ${work}\n`);
});

test("a folder and variables hold for one call", async (t) => {
  const { open, work } = scratch(t);
  const session = await open();
  await session.run("mkdir sub; X=old");
  const how = { cwd: "sub", env: { X: "new" } };
  const seen = `${work}/sub\nnew\n`;
  assert.equal((await session.run("/bin/pwd; /usr/bin/printenv X", how)).stdout, seen);
  assert.equal((await session.exec(["printenv", "PWD", "X"], how)).stdout, seen);
  const job = await session.start("pwd; echo $X", how);
  await job.wait();
  assert.equal((await job.read()).stdout, seen);
  assert.equal((await session.run("pwd; echo $X")).stdout, `${work}\nold\n`);
});

test("bytes are kept, and text never breaks", async (t) => {
  const session = await scratch(t).open();
  const input = Uint8Array.from({ length: 256 }, (_, byte) => byte);
  const output = await session.run("cat; echo é >&2", { input });
  assert.deepEqual(output.stdoutBytes, Buffer.from(input));
  assert.ok(output.stdout.endsWith("\ufffd"));
  assert.deepEqual(output.stderrBytes, Buffer.from("é\n"));
  assert.equal((await session.run("echo '\ud800\"\\'")).stdout, '\ufffd"\\\n');
  assert.equal((await session.run("cat", { input: new Uint8Array() })).stdoutBytes.length, 0);
});

test("a run is bounded in time and output, but onOutput gets all of it", async (t) => {
  const session = await scratch(t).open();
  const late = await session.run("sleep 600", { timeout: 50 });
  assert.deepEqual([late.status, late.timedOut], [124, true]);
  let heard = "";
  const onOutput = (channel, data) => (heard += channel === "stdout" ? data : "!");
  const output = await session.run("seq 9999; echo >&2", { outputLimit: 500, onOutput });
  assert.ok(output.truncated && output.stdout.length <= 500);
  assert.equal(heard, Array.from({ length: 9999 }, (_, n) => `${n + 1}\n`).join("") + "!");
  const whole = await session.run("seq 9999", { outputLimit: Infinity, timeout: Infinity });
  assert.equal(whole.stdout + "!", heard);
});

test("exec has no shell", async (t) => {
  const { open, work } = scratch(t);
  const session = await open();
  assert.equal((await session.exec(["echo", "*", "a b"])).stdout, "* a b\n");
  assert.equal((await session.exec("echo 'a  b'")).stdout, "a  b\n");
  assert.equal((await session.exec("echo a; touch b")).status, 127);
  assert.ok(!existsSync(join(work, "b")));
});

test("undo and redo", async (t) => {
  const { open, read, write } = scratch(t);
  const session = await open();
  write("a", "precious\n");
  const output = await session.run("/bin/rm a");
  assert.deepEqual([output.step, output.changes.deleted], [1, 1]);
  assert.equal((await session.log()).steps[0].command, "/bin/rm a");
  assert.match((await session.diff()).files[0].diff, /-precious/);
  assert.equal((await session.undo({ dryRun: true })).dryRun, true);
  assert.equal((await session.undo(output.step)).files[0].path, "a");
  assert.equal(read("a"), "precious\n");
  assert.deepEqual((await session.redo()).steps, [1]);

  write("a", "newer\n");
  await assert.rejects(session.undo(1), (error) => error instanceof UndoError);
  assert.equal((await session.undo({ to: 0, paths: ["a"], force: true })).forced[0].path, "a");
});

test("undoing a run that changed nothing leaves the step before it alone", async (t) => {
  const { open, read } = scratch(t);
  const session = await open();
  await session.run("echo kept > a");
  await assert.rejects(session.undo((await session.run("ls")).step), UndoError);
  assert.equal(read("a"), "kept\n");
});

test("file calls are judged, masked and undone", async (t) => {
  const { open, read, write, work } = scratch(t);
  const session = await open();
  assert.equal((await session.writeFile("src/a", "1\n2\n2\n")).step, 1);
  const text = await session.readFile("src/a", { offset: 2, limit: 1 });
  assert.deepEqual([text.content, text.nextOffset], ["2\n", 3]);
  await assert.rejects(session.editFile("src/a", "2", "x"), { kind: "many_matches" });
  assert.equal((await session.editFile("src/a", "1", "$&")).changes.modified, 1);
  assert.equal(read("src/a"), "$&\n2\n2\n");
  await session.undo();
  assert.equal(read("src/a"), "1\n2\n2\n");
  await session.writeFile("b", Uint8Array.of(0, 255));
  assert.deepEqual(readFileSync(join(work, "b")), Buffer.of(0, 255));

  write(".env", "KEY=hunter2hunter2\n");
  assert.doesNotMatch((await session.readFile(".env")).content, /hunter2/);
  const error = await session.readFile("../outside").catch((error) => error);
  assert.ok(error instanceof FileError && error.kind === "refused");
  await session.approve(error.refusals[0].approvalId);
  assert.equal((await session.readFile("../outside")).content, "outside\n");
  await assert.rejects(session.readFile("../outside"), FileError);
});

test("check runs nothing", async (t) => {
  const { open, work } = scratch(t);
  const { status, findings } = await (await open()).check("echo > a; sudo ls");
  assert.equal(status, 1);
  assert.deepEqual(
    findings.map((it) => it.decision),
    ["allow", "allow", "deny"],
  );
  assert.ok(!existsSync(join(work, "a")));
});

test("a model's mistake is an answer, and it can undo only its own steps", async (t) => {
  const { open, read } = scratch(t);
  const [session, other] = [await open(), await open()];
  await other.run("echo theirs > a");
  for (const [name, input, words] of [
    ["run", { command: "ls" }, /unknown field `command`/],
    ["run", { script: "ls", env: {} }, /unknown field `env`/],
    ["run", "{", /no JSON/],
    ["bash", {}, /no tool is named bash/],
    ["undo", { step: 1 }, /session/],
    ["undo", { force: true }, /unknown field `force`/],
  ]) {
    const { text, isError } = await session.callTool(name, input);
    assert.ok(isError, text);
    assert.match(JSON.parse(text).error, words);
  }
  assert.equal(read("a"), "theirs\n");
  assert.equal((await session.callTool("run", { script: "false" })).isError, false);
});

test("rshell's options", async (t) => {
  const { open, work, read } = scratch(t);
  const settings = { preset: "locked", allowPaths: [`${work}:rw`], allowAllCommands: true };
  assert.equal((await (await open(settings)).run("echo x > a")).status, 1);
  const session = await open({
    ...settings,
    mode: "remediation",
    allowServices: ["web:read"],
    procPath: join(work, "proc"),
    hostPrefix: work,
  });
  await session.run("mkdir proc; echo 7260.00 0.00 > proc/uptime; echo x > a; ln -s /a link");
  assert.equal(read("a"), "x\n");
  assert.equal((await session.run("cat link; uptime -p")).stdout, "x\nup 2 hours, 1 minute\n");
  assert.match((await session.run("journalctl -u db")).stderr, /db\.service:read/);
  assert.doesNotMatch((await session.run("journalctl -u web")).stderr, /not allowed/);
});

test("bad input is named, in a rejection", async (t) => {
  for (const [options, name, message] of [
    [{ preset: "loose" }, "BelayError", /loose/],
    [{ policyText: "timeuot = 1" }, "BelayError", /timeuot/],
    [{ timeout: -1 }, "RangeError", /milliseconds/],
    [{ timeout: NaN }, "RangeError", /milliseconds/],
    [{ timeout: "1s" }, "TypeError", /timeout/],
    [{ allowCommands: "ls" }, "TypeError", /allowCommands/],
    [{ mode: "write" }, "RangeError", /read-only or remediation/],
    [{ denyCommands: [] }, "TypeError", /unknown field `denyCommands`.*`allowRead`/],
    [{ env: new Map() }, "TypeError", /env/],
    [{ approver: "once" }, "TypeError", /approver/],
  ]) {
    await assert.rejects(Session.open(options), { name, message });
  }
  const session = await scratch(t).open();
  await assert.rejects(session.run(), TypeError);
  await assert.rejects(session.run(["ls"]), TypeError);
  await assert.rejects(session.run("ls", { onStdout() {} }), /onStdout/);
  await assert.rejects(session.run("ls", { outputLimit: -1 }), /outputLimit/);
  await assert.rejects(session.readFile("a", { limit: NaN }), /limit/);
  await assert.rejects(session.writeFile("a"), /content/);
  await assert.rejects(session.undo(1, { to: 0 }), /not both/);
  await assert.rejects((await session.start("")).wait({ timeuot: 1 }), /timeuot/);
  await assert.rejects(session.approve("../x"), /no ask/);
  assert.equal((await session.run("if")).status, 2);
  await session.close();
  await assert.rejects(session.run(""), BelayError);
  await assert.rejects(session.log(), /closed/);
});
