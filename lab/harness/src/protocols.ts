import { anthropic, gateway } from "./protocols/anthropic"
import { chat } from "./protocols/chat"
import { gemini } from "./protocols/gemini"
import { responses } from "./protocols/responses"

export const PROTOCOLS = ["chat", "anthropic", "responses", "gemini"] as const

export type ProtocolName = (typeof PROTOCOLS)[number]

/** The four protocols, and a gateway that speaks an older, narrower form of Anthropic's. */
export const endpoints = { chat, anthropic, responses, gemini, gateway }

export type Endpoint = keyof typeof endpoints

/** The `provider/model` of the lab's model on an endpoint. */
export const modelOn = (endpoint: Endpoint) =>
  `${endpoints[endpoint].provider.id}/${endpoints[endpoint].provider.model}`

export function endpointAt(url: string) {
  const path = url.replace(/\?.*/, "")
  return (Object.keys(endpoints) as Endpoint[]).find((name) => {
    const { base } = endpoints[name].provider
    return path.startsWith(base) && endpoints[name].path.test(path.slice(base.length))
  })
}
