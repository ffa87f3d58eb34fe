import { anthropic, gateway } from "./protocols/anthropic"
import { chat } from "./protocols/chat"
import { gemini } from "./protocols/gemini"
import { litellmMessages, litellmResponses } from "./protocols/litellm"
import { llama } from "./protocols/llama"
import { responses } from "./protocols/responses"

// The providers' own SDKs type the mocks' events, and read them in mocks.test.ts. No mock was compared with a hosted
// provider. The chat mock refuses nothing; each other's rules.ts says what its refusals rest on. That they refuse
// unknown top-level fields is assumed. The mocks of llama.cpp and LiteLLM were written from those programs' answers.
//
// Unlike a provider, a mock signs with a hash of the content alone, sends reasoning whether or not it was asked for,
// and checks no tool schema. Only llama.cpp's and LiteLLM's have a token limit. Bedrock, Vertex AI and OpenAI's WebSocket
// transport have no mock.

export const PROTOCOLS = ["chat", "anthropic", "responses", "gemini"] as const

export type ProtocolName = (typeof PROTOCOLS)[number]

/** The four protocols, a gateway that speaks an older, narrower form of Anthropic's, and the parts of `npm run live`. */
export const endpoints = { chat, anthropic, responses, gemini, gateway, llama, litellmMessages, litellmResponses }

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
