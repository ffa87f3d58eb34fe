import { Database } from "bun:sqlite"
import { existsSync } from "node:fs"
import { homedir } from "node:os"
import { join, resolve } from "node:path"
import { command } from "./command"
import { label } from "./version"

/** opencode gives each release channel that it does not know a store and a background service of its own. */
const OWN_CHANNEL = "supervise"

const inData = (file: string) =>
  resolve(join(process.env.XDG_DATA_HOME || join(homedir(), ".local", "share"), "opencode"), file)

/** What this process found as it started. */
export const found: {
  apart?: boolean
  /** Set when this is the first use of our own store. */
  notice?: string
  /** Set when the user has named a store that this build must not open. */
  refusal?: string
} = {}

interface Host {
  /** The ID of the last migration that this release knows. An ID starts with its date. */
  readonly newest: string
}

export const channel = (shared: string, host: Host) => (isApart(host) ? OWN_CHANNEL : shared)

/** opencode would take stock's service for that of our own channel, if the two had one version. */
export const version = (release: string, host: Host) => (isApart(host) ? label(release) : release)

const isApart = (host: Host) => (found.apart ??= chooseStore(host) === "own")

/**
 * Chooses between the store and service that we share with stock opencode, and our own. opencode would ignore a newer
 * release's migrations, and go on to write in a layout that is no longer the store's.
 */
function chooseStore(host: Host): "shared" | "own" {
  const { OPENCODE_DB, OPENCODE_DISABLE_CHANNEL_DB = "", OPENCODE_SUPERVISE_ALLOW_NEWER_STORE } = process.env
  if (OPENCODE_SUPERVISE_ALLOW_NEWER_STORE === "1") return "shared"

  const named = OPENCODE_DB ?? (["1", "true"].includes(OPENCODE_DISABLE_CHANNEL_DB) ? "opencode.db" : undefined)
  const own = inData(named ?? `opencode-${OWN_CHANNEL}.db`)
  const unknown = newerMigration(own, host)
  if (unknown) found.refusal = refusal(own, unknown)

  // Our own store stays in use once it exists. Otherwise its sessions would vanish when this build catches up.
  if (!named && existsSync(own)) return "own"
  if (!newerMigration(inData("opencode.db"), host)) return "shared"
  if (!named) found.notice = notice(own)
  return "own"
}

// Only later IDs count: an old store can hold earlier ones that upstream has since dropped. A newer release that
// changed what it stores without a migration goes unnoticed.
function newerMigration(file: string, host: Host) {
  if (!existsSync(file)) return undefined
  try {
    // Not read-only, since the SQLite of macOS cannot open an idle write-ahead store that way.
    using db = new Database(file, { readwrite: true, create: false })
    db.run("PRAGMA busy_timeout = 5000")
    return db.query<{ id: string }, [string]>("SELECT id FROM migration WHERE id > ? ORDER BY id DESC").get(host.newest)
      ?.id
  } catch {
    // The store is empty, or opencode will itself say what is wrong with it.
    return undefined
  }
}

const notice = (file: string) =>
  [
    `Your opencode is newer than this build, which therefore keeps its sessions in a store of its own: ${file}`,
    "Your other sessions are untouched, and `opencode` opens them. To supervise those, use our plugin: opencode-supervise setup",
    `To bring your logins along, run: opencode auth export | ${command()} auth import`,
  ].join("\n")

const refusal = (file: string, migration: string) =>
  `A newer opencode has upgraded ${file} (migration ${migration}), so this build will not use it. Nothing in it was ` +
  "changed. Update opencode-supervise, or choose another store with OPENCODE_DB."
