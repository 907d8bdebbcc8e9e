/** What a session and its calls are given. Times are in milliseconds. */

import type { Ask } from "./results.cjs";

export type Answer = "once" | "session" | "always" | "reject";

/**
 * Answers an ask while the script waits. No answer leaves it to `approve`, and an exception rejects
 * it. `signal` is aborted if the script is ended meanwhile.
 */
export type Approver = (
  ask: Ask,
  options: { signal: AbortSignal },
) => Answer | null | undefined | Promise<Answer | null | undefined>;

/**
 * Gets all output as it is written. A piece may end in the middle of a line or of a character. The
 * script waits for a promise that it returns, and is ended if it throws.
 */
export type OnOutput = (channel: "stdout" | "stderr", data: Buffer) => unknown;

export type Variables = Readonly<Record<string, string | undefined>>;

export interface SessionOptions {
  /** The policy to start from. With `locked`, the default, nothing is allowed. */
  preset?: "locked" | "read-only" | "workspace" | undefined;
  /** The project's folder. */
  workspace?: string | undefined;
  /** Where scripts start. */
  cwd?: string | undefined;
  policyFile?: string | undefined;
  /** A policy in any format that belay reads. */
  policyText?: string | undefined;
  /** Reads the user's policy and the project's `belay.toml`, as the command does. */
  findPolicyFiles?: boolean | undefined;
  allowRead?: readonly string[] | undefined;
  allowWrite?: readonly string[] | undefined;
  /** Readable folders, as `--allowed-paths` lists them. Each may end in `:ro` or `:rw`. */
  allowPaths?: readonly string[] | undefined;
  /** With `remediation`, the `:rw` folders of `allowPaths` are writable. */
  mode?: "read-only" | "remediation" | undefined;
  /** The services whose logs `journalctl` shows, each as `SERVICE:read`. */
  allowServices?: readonly string[] | undefined;
  /** Where `ps`, `free` and the other diagnostics find procfs. */
  procPath?: string | undefined;
  /** Where a host's files are mounted in a container. */
  hostPrefix?: string | undefined;
  allowCommands?: readonly string[] | undefined;
  allowAllCommands?: boolean | undefined;
  /** Whether real programs may run. */
  programs?: boolean | undefined;
  /** Each run's deadline, or 0 for none. */
  timeout?: number | undefined;
  /** Variables to pass in. They are neither filtered nor masked. */
  env?: Variables | undefined;
  approver?: Approver | undefined;
  /** A file to which each decision is appended. */
  audit?: string | undefined;
  /** A folder in place of `$XDG_STATE_HOME/belay`. */
  stateDir?: string | undefined;
}

export interface Abortable {
  /** Ends the call, which then rejects with an `AbortError`. */
  signal?: AbortSignal | undefined;
}

export interface ExecOptions extends Abortable {
  /** A folder for this run alone. It is judged as a `cd` to it would be. */
  cwd?: string | undefined;
  /** Variables for this run alone. They are neither filtered nor masked. */
  env?: Variables | undefined;
  /** In place of the session's deadline. 0 is none. */
  timeout?: number | undefined;
  /** How many characters of stdout, and of stderr, are kept. The default is 30,000. */
  outputLimit?: number | undefined;
  onOutput?: OnOutput | undefined;
}

export interface RunOptions extends ExecOptions {
  /** Its standard input. */
  input?: string | Uint8Array | undefined;
}

export interface ReadOptions extends Abortable {
  /** The first line, counted from 1. */
  offset?: number | undefined;
  /** The most lines. */
  limit?: number | undefined;
  /** The most characters. The default is 30,000. */
  outputLimit?: number | undefined;
}

export interface WaitOptions extends Abortable {
  timeout?: number | undefined;
}

export interface LogOptions {
  limit?: number | undefined;
  /** Only the steps that changed something at or beneath these. */
  paths?: readonly string[] | undefined;
}

export interface RedoOptions {
  /** Goes on in spite of later changes, which are saved first. */
  force?: boolean | undefined;
  /** Changes nothing, and gives the result or the error that the real thing would. */
  dryRun?: boolean | undefined;
}

export interface UndoOptions extends RedoOptions {
  /** In place of one step, undoes every step after this one. */
  to?: number | undefined;
  /** Only what lies at or beneath these. */
  paths?: readonly string[] | undefined;
}
