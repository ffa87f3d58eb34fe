import Anthropic from "@anthropic-ai/sdk"
import { GoogleGenAI } from "@google/genai"
import OpenAI from "openai"
import type { Lab } from "#lab/lab"
import { endpoints } from "#lab/protocols"

/** Each provider's own SDK, pointed at the lab's model. */
export function clients(lab: Lab) {
  const base = (name) => lab.modelURL + endpoints[name].provider.base
  const model = (name) => endpoints[name].provider.model
  const claude =
    (name) =>
    (messages, more = {}, headers = {}) =>
      new Anthropic({ baseURL: base(name).replace(/\/v1$/, ""), apiKey: "none", maxRetries: 0 }).messages.stream(
        { model: model(name), max_tokens: 1000, messages, ...more },
        { headers },
      )
  const openai = new OpenAI({ baseURL: base("responses"), apiKey: "none", maxRetries: 0 })
  const httpOptions = { baseUrl: base("gemini").replace(/\/v1beta$/, "") }
  const google = new GoogleGenAI({ apiKey: "none", vertexai: false, httpOptions })
  return {
    anthropic: claude("anthropic"),
    gateway: claude("gateway"),
    responses: (input, more = {}) =>
      openai.responses.stream({
        model: model("responses"),
        store: false,
        include: ["reasoning.encrypted_content"],
        input,
        ...more,
      }),
    async gemini(contents) {
      const candidates = []
      for await (const chunk of await google.models.generateContentStream({ model: model("gemini"), contents }))
        candidates.push(chunk.candidates[0])
      return { parts: candidates.flatMap((each) => each.content.parts), finishReason: candidates.at(-1).finishReason }
    },
  }
}
