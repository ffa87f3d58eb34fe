import { once } from "node:events"
import { createServer } from "node:http"
import { json } from "node:stream/consumers"
import { afterAll, expect, test } from "vitest"
import { anthropic } from "#lab/protocols/anthropic/index"
import { sharedLab } from "#lab/vitest"

// These tests are about what is sent, so the endpoint takes notes. It answers only the models that refuse the option,
// and only when they are not asked for it. Any other request ends in an error that nothing retries.
const asks = (request) => /eager_input_streaming|fine-grained/.test(JSON.stringify(request))
const refusal = (message) => ({ type: "error", message, error: { type: "invalid_request_error", message } })
const reply = (response, status, message) =>
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(refusal(message)))
function answerOn(response) {
  response.writeHead(200, { "content-type": "text/event-stream" })
  return anthropic.answer({ body: { model: "claude" } }, { write: (frame) => response.write(frame) })
}
const REFUSALS = {
  "claude-names-it": (response) =>
    reply(response, 400, "tools.0.eager_input_streaming: Extra inputs are not permitted"),
  "claude-hides-it": (response) => reply(response, 400, "Provider returned error"),
  "claude-validates": (response) => reply(response, 422, "Unprocessable"),
  "claude-in-stream": (response) => {
    answerOn(response).error(400, "Bad request")
    response.end()
  },
  "claude-crashes": (response) => reply(response, 500, "Internal Server Error"),
}
const seen = []
/** The statuses that the next requests get, whatever they ask for. 200 is an answer. */
const next = []
const endpoint = createServer(async (request, response) => {
  const body = await json(request)
  const noted = { sessionID: request.headers["x-opencode-session-id"], headers: request.headers, body }
  seen.push(noted)
  const status = next.shift() ?? (REFUSALS[body.model] ? 200 : 401)
  if (status !== 200) return reply(response, status, "Noted.")
  if (asks(noted) && REFUSALS[body.model]) return REFUSALS[body.model](response)
  const answer = answerOn(response)
  answer.text("Done.")
  answer.end({ finish: "stop", tokens: { input: 1, output: 1 } })
  response.end()
})
await once(endpoint.listen(0, "127.0.0.1"), "listening")
afterAll(() => endpoint.close())
const loopback = `http://127.0.0.1:${endpoint.address().port}`

// Every provider is configured on loopback. This plugin shows opencode the host that the path names, and sends the
// request to loopback all the same. Should it ever fail to, the proxy is loopback too, and opens no tunnel.
const disguise = `export default {
  id: "disguise",
  async setup(ctx) {
    await ctx.session.hook("http.request", (event) => {
      if (event.request.url.startsWith("https://"))
        event.request = new Request(event.request.url.replace("https://", "${loopback}/"), event.request)
    })
    await ctx.session.hook("model.request", (event) => {
      event.baseURL = event.baseURL.replace("${loopback}/", "https://")
    })
  },
}`

const SONNET = "claude-sonnet-4-5"
const MODELS = [SONNET, `anthropic/${SONNET}`, "sonnet", "other", "claude-fickle", ...Object.keys(REFUSALS)]
const provider = (name, host, settings, more = {}) => ({
  package: `@opencode/ai/providers/${name}`,
  settings: { baseURL: `${loopback}/${host}/v1`, ...settings },
  models: Object.fromEntries(MODELS.map((id) => [id, {}])),
  ...more,
})
const key = { apiKey: "none" }
const set = (value) => ({ ...key, subagentToolStreaming: value })
const setting = (value) => ({ settings: { subagentToolStreaming: value } })
const signing = { credentials: { region: "us-east-1", accessKeyId: "none", secretAccessKey: "none" } }
const BEDROCK = "bedrock-runtime.us-east-1.amazonaws.com"
const BETA = "fine-grained-tool-streaming-2025-05-14"

const lab = await sharedLab({
  files: { ".opencode/plugins/disguise.js": disguise },
  env: { HTTPS_PROXY: loopback, AWS_EC2_METADATA_DISABLED: "true" },
  config: {
    providers: {
      direct: provider("anthropic", "api.anthropic.com", key, { headers: { "anthropic-beta": "of-the-user" } }),
      vertex: provider("google-vertex/messages", "us-east5-aiplatform.googleapis.com", { accessToken: "none" }),
      mantle: provider("amazon-bedrock/mantle/messages", "bedrock-mantle.us-east-1.api.aws", key),
      foundry: provider("anthropic", "team.services.ai.azure.com", key),
      bedrock: provider("amazon-bedrock", BEDROCK, signing),
      betas: provider("amazon-bedrock", "gateway.invalid", key, {
        body: { additionalModelRequestFields: { anthropic_beta: ["of-the-user"] } },
      }),
      gateway: provider("anthropic", "gateway.invalid", key),
      chat: provider("openai-compatible", "gateway.invalid", key),
      responses: provider("openai-compatible/responses", "gateway.invalid", key),
      vercel: provider("vercel-ai-gateway", "gateway.invalid", key),
      router: provider("openrouter", "gateway.invalid", key, { headers: { "X-Anthropic-Beta": "of-the-user" } }),
      "router-responses": provider("openrouter/responses", "gateway.invalid", key),
      "router-by-host": provider("openai-compatible", "openrouter.ai", key),
      on: provider("openrouter", "gateway.invalid", set(true)),
      off: provider("anthropic", "api.anthropic.com", set(false)),
      worded: provider("anthropic", "api.anthropic.com", set("Off")),
      wrong: provider("anthropic", "gateway.invalid", set("eager")),
      "bedrock-off": provider("amazon-bedrock", BEDROCK, set(false)),
      each: provider("openrouter", "gateway.invalid", key, {
        models: {
          [SONNET]: { ...setting(false), variants: [{ id: "eager", ...setting(true) }] },
          "claude-wrong": setting("eager"),
          renamed: { modelID: SONNET },
          house: setting(true),
        },
      }),
    },
  },
})
const root = await lab.root()

async function requestsOfChild(model) {
  const child = await root.spawn({ model: model.includes("/") ? model : `${model}/${SONNET}` })
  await child.result
  const requests = seen.filter((request) => request.sessionID === child.id)
  expect(requests).not.toEqual([])
  expect(JSON.stringify(requests)).not.toContain("subagentToolStreaming")
  return requests
}

const asked = async (model) => (await requestsOfChild(model)).map(asks)

test.each([
  "direct",
  "vertex",
  "mantle",
  "foundry",
  "gateway",
  "chat",
  "responses",
  `vercel/anthropic/${SONNET}`,
  "gateway/sonnet",
])("a child on %s asks for it on each tool", async (name) => {
  const [{ body }] = await requestsOfChild(name)
  expect(new Set(body.tools.map((tool) => tool.eager_input_streaming))).toEqual(new Set([true]))
})

test("a child on Bedrock's Converse asks for it with the beta flag, in a signed request", async () => {
  const [{ body, headers }] = await requestsOfChild("bedrock")
  expect(body.additionalModelRequestFields.anthropic_beta).toEqual([BETA])
  expect(JSON.stringify(body)).not.toContain("eager_input_streaming")
  expect(headers.authorization).toMatch(/^AWS4-HMAC-SHA256 /)
})

test.each(["router-responses", "router-by-host", "on", "each/renamed", "each/house", `each/${SONNET}#eager`])(
  "a child on %s asks for it with OpenRouter's header",
  async (name) => {
    const [{ body, headers }] = await requestsOfChild(name)
    expect([headers["x-anthropic-beta"], asks(body)]).toEqual([BETA, false])
  },
)

test("the user's own beta flags stay", async () => {
  expect((await requestsOfChild("direct"))[0].headers["anthropic-beta"]).toContain("of-the-user")
  expect((await requestsOfChild("router"))[0].headers["x-anthropic-beta"]).toBe(`of-the-user,${BETA}`)
  expect((await requestsOfChild("betas"))[0].body.additionalModelRequestFields.anthropic_beta).toEqual([
    "of-the-user",
    BETA,
  ])
})

test.each(["off", "worded", "bedrock-off", "each", "bedrock/other", "gateway/other", "on/other"])(
  "a child on %s does not ask",
  async (name) => expect(await asked(name)).toEqual([false]),
)

test("a setting that is neither on nor off is reported, and the default applies", async () => {
  expect([await asked("wrong"), await asked("each/claude-wrong")]).toEqual([[true], [true]])
  const { problems } = await (await lab.root()).snapshot()
  expect(problems).toMatchObject([
    { key: "providers.wrong.settings.subagentToolStreaming" },
    { key: "providers.each.models.claude-wrong.settings.subagentToolStreaming" },
  ])
})

test.each(["direct", "bedrock", "on", "each"])("a root on %s sends neither option nor setting", async (providerID) => {
  const own = await lab.root({ title: undefined, model: { providerID, id: SONNET } })
  await own.prompt("Hello.")
  await own.event("session.execution.failed")
  const sent = () => seen.filter((request) => request.sessionID === own.id)
  await lab.poll("the request for its title", () => sent().length > 1)
  expect(JSON.stringify(sent())).not.toMatch(/eager_input_streaming|fine-grained|subagentToolStreaming/)
})

test.each([
  ["claude-names-it", 1],
  ["claude-hides-it", 1],
  ["claude-validates", 1],
  ["claude-in-stream", 1],
  ["claude-crashes", 3],
])("%s, which refuses the option, gets the request without it, and is not asked again", async (model, refusals) => {
  expect(await asked(`gateway/${model}`)).toEqual([...Array(refusals).fill(true), false])
  expect(await asked(`gateway/${model}`)).toEqual([false])
  expect(await asked("gateway")).toEqual([true])
})

test("an error that has another cause does not turn the option off", async () => {
  const after = (...statuses) => (next.push(...statuses), asked("gateway/claude-fickle"))
  expect(await after(400, 400)).toEqual([true, false])
  expect(await after(500, 200)).toEqual([true, true])
  expect(await after(400, 200)).toEqual([true, false])
  expect(await after(200)).toEqual([true])
})

test("a request outside any session does not send the setting either", async () => {
  const input = { prompt: "Outside any session.", model: { providerID: "on", id: SONNET } }
  await expect(lab.http.post("/experimental/generate/text", input)).rejects.toThrow("Noted.")
  const { body } = seen.find((request) => JSON.stringify(request).includes(input.prompt))
  expect(Object.keys(body)).not.toContain("subagentToolStreaming")
})
