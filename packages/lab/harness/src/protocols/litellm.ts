import type { Json } from "../wire"
import { anthropic } from "./anthropic"
import { engineID, engineRefusals, isFull } from "./llama"
import { data, named } from "./parts"
import type { Incoming, Protocol } from "./protocol"
import { responses } from "./responses"
import { rewritten } from "./rewritten"

// These mocks rest on what LiteLLM 1.108.22 answered on loopback, in front of llama-server. See
// docs/contributing/live.md. Reasoning and parallel calls were not seen there, and are as in the providers' mocks.

/** The message of the error event, with status 500, that ends an answer when the gateway loses its engine. */
export const ENGINE_LOST =
  "litellm.APIConnectionError: APIConnectionError: Hosted_vllmException - Response payload is not completed: " +
  "<TransferEncodingError: 400, message='Not enough data to satisfy transfer length header.'>. " +
  "ConnectionResetError(104, 'Connection reset by peer')"

/** The gateway checks none of what the providers check, and passes on what its engine refuses. */
const refusalsOf = (protocol: Protocol) =>
  function* ({ body }: Incoming) {
    for (const { status, message } of engineRefusals(protocol.messages(body))) {
      const kind = isFull(message)
        ? "ContextWindowExceededError: litellm.BadRequestError: ContextWindowExceededError"
        : status < 500
          ? "BadRequestError"
          : "InternalServerError: InternalServerError"
      yield { status, message: `litellm.${kind}: Hosted_vllmException - ${message}` }
    }
  }

/** LiteLLM's Anthropic Messages. It pings while its engine is silent, so a frozen engine looks alive. */
export const litellmMessages: Protocol = {
  ...anthropic,
  provider: {
    ...anthropic.provider,
    id: "lab-litellm-messages",
    model: "claude-smollm2",
    base: "/litellm-messages/v1",
  },
  refusals: refusalsOf(anthropic),
  answer(request, wire) {
    // It holds no input back, whether or not it is asked to stream it.
    const tools = request.body.tools?.map((tool: Json) => ({ ...tool, eager_input_streaming: true }))
    const frames = (event: Json) => (event.delta?.partial_json === "" ? "" : named(event))
    const answer = rewritten(anthropic, { ...request, body: { ...request.body, tools } }, wire, {
      id: engineID,
      frames,
    })
    return {
      ...answer,
      end(ending) {
        // A call that runs into the token limit is closed like a whole one.
        answer.endPart()
        answer.end(ending)
      },
    }
  },
}

/** LiteLLM's OpenAI Responses. It sends no keep-alives, names no event but a failure, and ends as chat does. */
export const litellmResponses: Protocol = {
  ...responses,
  provider: { ...responses.provider, id: "lab-litellm-responses", model: "smollm2", base: "/litellm-responses/v1" },
  refusals: refusalsOf(responses),
  error: (status, message) => ({
    error: {
      message,
      type: status < 500 ? "invalid_request_error" : "internal_server_error",
      param: null,
      code: String(status),
    },
  }),
  answer(request, wire) {
    const frames = (event: Json) =>
      (event.type === "response.failed" ? named(event) : data(event)) +
      (/^response\.(completed|incomplete|failed)$/.test(event.type) ? "data: [DONE]\n\n" : "")
    const answer = rewritten(responses, request, wire, { id: engineID, frames })
    return {
      ...answer,
      ping() {},
      end(ending) {
        // A call that runs into the token limit has the status "completed".
        answer.endPart()
        answer.end(ending)
      },
    }
  },
}
