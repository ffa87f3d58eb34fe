import { anthropic, gateway } from "./protocols/anthropic"
import { chat } from "./protocols/chat"
import { gemini } from "./protocols/gemini"
import { responses } from "./protocols/responses"

// The providers' own SDKs type the mocks' events, and read them in mocks.test.ts. No mock was compared with a live
// provider. The chat mock refuses nothing; each other's rules.ts says what its refusals rest on. That they refuse
// unknown top-level fields is assumed.
//
// Unlike a provider, a mock signs with a hash of the content alone, sends reasoning whether or not it was asked for,
// and checks no tool schema or token limit. Bedrock, Vertex AI and OpenAI's WebSocket transport have no mock.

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
