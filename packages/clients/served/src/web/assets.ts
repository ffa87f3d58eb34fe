import { createHash } from "node:crypto"
import { Effect } from "effect"

/** The web client's files by path. `brotli` has them compressed, and is preferred for a browser that takes that. */
interface Assets {
  readonly files: Readonly<Record<string, string | Uint8Array | undefined>>
  readonly brotli?: Readonly<Record<string, Uint8Array | undefined>>
}

const sha256 = (text: string, encoding: "hex" | "base64") => createHash("sha256").update(text).digest(encoding)

/** The service worker keeps a copy of index.html, and fails to install unless it has the right hash of it. */
const rehash = (worker: string, index: string) =>
  worker.replace(
    /\{url:"index\.html",[^}]*\}/,
    `{url:"index.html",revision:"${sha256(index, "hex")}",integrity:"sha256-${sha256(index, "base64")}"}`,
  )

/**
 * Adds our script to the web client. Its own scripts stay as they are: a browser keeps each for a year under its name,
 * whichever build served it.
 */
function add(assets: Assets, script: string): Assets {
  const name = `_assets/subagents-${sha256(script, "hex").slice(0, 12)}.js`
  const index = String(assets.files["index.html"]).replace(
    '<script type="module"',
    `<script type="module" src="/${name}"></script>\n    $&`,
  )
  const worker = assets.files["sw.js"]
  const ours: Assets["files"] = {
    [name]: script,
    "index.html": index,
    "sw.js": worker && rehash(String(worker), index),
  }
  return {
    // opencode's files are a proxy that unpacks each one when it is read, so they cannot be spread.
    files: new Proxy({}, { get: (_, path: string) => (Object.hasOwn(ours, path) ? ours[path] : assets.files[path]) }),
    brotli: assets.brotli && { ...assets.brotli, "sw.js": undefined },
  }
}

/** Wraps the function that reads the web client's archive, which the first request for the client calls. */
export const withScript =
  <E, R>(load: () => Effect.Effect<Assets, E, R>) =>
  () =>
    Effect.zipWith(
      load(),
      Effect.promise(() => import("./bundle")),
      (assets, { script }) => add(assets, script),
    )
