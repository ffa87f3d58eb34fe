import { once } from "node:events"
import { Option } from "effect"
import { MARK, PATH, selecting, signInPath } from "#page/address"
import type { Context, Input } from "../context"
import { authorization, type Endpoint } from "../endpoint"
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

/** Starts to serve the page here, and gives a function that makes a sign-in link. */
async function relayed({ client, rpc, here, directory, signal }: Context, endpoint: Endpoint) {
  // It fails on a server that has no supervisor, for which there is no page.
  await rpc.trees({}, here)
  const pair = async () => (await client.server.pair({ signal })).code
  const { relay } = await import("#page/relay")
  return relay({ origin: originOf(endpoint.url), headers: authorization(endpoint), directory, pair }, signal)
}

export async function open(context: Context, input: Input<"open">, endpoint: Endpoint) {
  const { client, signal, owned } = context
  const origin = originOf(endpoint.url)
  const answer = await fetch(origin + PATH, { method: "HEAD", signal })
  if (answer.status >= 500) throw new Error(`The server answered ${answer.status}. It may be starting: try again.`)
  const served = answer.headers.has(MARK)
  const sessionID = Option.isSome(input.id) ? (await find(context, input.id.value)).sessionID : undefined

  // Whoever follows a sign-in link can do all that the API can, so an agent gets none.
  if (process.env.OPENCODE_SESSION_ID) {
    if (served && !owned) return print([origin + PATH + selecting(sessionID)])
    throw new Error(`No server has the page. Ask the user to run: ${context.command} subagent open`)
  }

  const paired = async () => {
    const { code, expires_in } = await client.server.pair({ signal })
    return { url: origin + signInPath(code, sessionID), seconds: expires_in }
  }
  const link = served ? paired : await relayed(context, endpoint)
  const printed = await link(sessionID)
  await print([printed.url])
  remark(`This link signs one browser in, once, within ${Math.round(printed.seconds / 60)} minutes.`)
  if (process.stdout.isTTY && !input.print) await browse((await link(sessionID)).url)
  if ((served && !owned) || !signal) return
  remark(
    owned
      ? "The page's server is this command's own, and resumes nothing by itself. Ctrl+C ends it, and what it runs."
      : "This command serves the page. Ctrl+C ends that, and stops no subagent.",
  )
  await once(signal, "abort")
}
