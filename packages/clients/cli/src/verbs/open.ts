import { once } from "node:events"
import { Option } from "effect"
import { MARK, PATH, selecting, signInPath } from "#page/address"
import type { Context, Input } from "../context"
import { find } from "../find"
import { print, remark } from "../output"

/** A browser cannot go to the address that stands for all of a machine's own. */
function originOf(url: string) {
  const address = new URL(url)
  if (address.hostname === "0.0.0.0") address.hostname = "127.0.0.1"
  if (address.hostname === "[::]") address.hostname = "[::1]"
  return address.origin
}

async function browse(link: string) {
  const browser = await import("open")
  // Where there is no browser, the printed link is the way in.
  await browser.default(link).catch(() => {})
}

export async function open(context: Context, input: Input<"open">, url: string) {
  const { client, signal, owned } = context
  const origin = originOf(url)
  const served = await fetch(origin + PATH, { method: "HEAD", signal })
  if (served.status >= 500) throw new Error(`The server answered ${served.status}. It may be starting: try again.`)
  if (!served.headers.has(MARK)) throw { type: "rpc.unavailable" }
  const sessionID = Option.isSome(input.id) ? (await find(context, input.id.value)).sessionID : undefined

  // Whoever follows a sign-in link can do all that the API can, so an agent gets none.
  if (process.env.OPENCODE_SESSION_ID) {
    if (owned) throw new Error(`No server is running. Ask the user to run: ${context.command} subagent open`)
    return print([origin + PATH + selecting(sessionID)])
  }

  const link = async () => {
    const { code, expires_in } = await client.server.pair({ signal })
    return { url: origin + signInPath(code, sessionID), minutes: Math.round(expires_in / 60) }
  }
  const printed = await link()
  await print([printed.url])
  remark(`This link signs one browser in, once, within ${printed.minutes} minutes.`)
  if (process.stdout.isTTY && !input.print) await browse((await link()).url)
  if (!owned || !signal) return
  remark("The page's server is this command's own, and resumes nothing by itself. Ctrl+C ends it, and what it runs.")
  await once(signal, "abort")
}
