import { once } from "node:events"
import { createServer } from "node:http"
import { json } from "node:stream/consumers"
import { afterAll, expect, test } from "vitest"
import { sharedLab } from "#lab/vitest"

// These tests are about what is sent, so the endpoint only takes notes. Each request ends in an error.
const seen = []
const endpoint = createServer(async (request, response) => {
  const body = await json(request)
  seen.push({ sessionID: request.headers["x-opencode-session-id"], headers: request.headers, body })
  const refuses = body.model === "claude-old" && body.tools?.some((tool) => tool.eager_input_streaming)
  const message = refuses ? "tools.0.custom.eager_input_streaming: Extra inputs are not permitted" : "Noted."
  response.writeHead(400, { "content-type": "application/json" })
  response.end(JSON.stringify({ type: "error", message, error: { type: "invalid_request_error", message } }))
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

const provider = (name, host, settings, more = {}) => ({
  package: `@opencode/ai/providers/${name}`,
  settings: { baseURL: `${loopback}/${host}/v1`, ...settings },
  models: { "claude-sonnet-4-5": {}, "claude-old": {}, other: {} },
  ...more,
})
const key = { apiKey: "none" }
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
      betas: provider("amazon-bedrock", BEDROCK, key, {
        body: { additionalModelRequestFields: { anthropic_beta: ["of-the-user"] } },
      }),
      gateway: provider("anthropic", "api.anthropic.com.gateway.invalid", key),
      on: provider("anthropic", "gateway.invalid", { ...key, subagentToolStreaming: true }),
      off: provider("anthropic", "api.anthropic.com", { ...key, subagentToolStreaming: false }),
      worded: provider("anthropic", "api.anthropic.com", { ...key, subagentToolStreaming: "Off" }),
      wrong: provider("anthropic", "gateway.invalid", { ...key, subagentToolStreaming: "eager" }),
      "bedrock-off": provider("amazon-bedrock", BEDROCK, { ...key, subagentToolStreaming: false }),
    },
  },
})
const root = await lab.root()

async function requestsOfChild(model) {
  const child = await root.spawn({ model: model.includes("/") ? model : `${model}/claude-sonnet-4-5` })
  await child.result
  const requests = seen.filter((request) => request.sessionID === child.id)
  expect(requests).not.toEqual([])
  return requests
}

const asks = (request) => /eager_input_streaming|fine-grained|subagentToolStreaming/.test(JSON.stringify(request))

test.each(["direct", "vertex", "mantle", "foundry", "on"])("a child on %s asks for it on each tool", async (name) => {
  const [{ body }] = await requestsOfChild(name)
  expect(new Set(body.tools.map((tool) => tool.eager_input_streaming))).toEqual(new Set([true]))
})

test("a child on Bedrock's Converse asks for it with the beta flag, in a signed request", async () => {
  const [{ body, headers }] = await requestsOfChild("bedrock")
  expect(body.additionalModelRequestFields.anthropic_beta).toEqual([BETA])
  expect(JSON.stringify(body)).not.toContain("eager_input_streaming")
  expect(headers.authorization).toMatch(/^AWS4-HMAC-SHA256 /)
})

test("the user's own beta flags stay", async () => {
  expect((await requestsOfChild("direct"))[0].headers["anthropic-beta"]).toContain("of-the-user")
  expect((await requestsOfChild("betas"))[0].body.additionalModelRequestFields.anthropic_beta).toEqual([
    "of-the-user",
    BETA,
  ])
})

test.each(["gateway", "off", "worded", "bedrock-off", "bedrock/other"])("a child on %s does not ask", async (name) => {
  expect((await requestsOfChild(name)).map(asks)).toEqual([false])
})

test("a setting that is neither on nor off is reported, and the default applies", async () => {
  expect((await requestsOfChild("wrong")).map(asks)).toEqual([false])
  const { problems } = await (await lab.root()).snapshot()
  expect(problems).toMatchObject([{ key: "providers.wrong.settings.subagentToolStreaming" }])
})

test.each(["direct", "bedrock", "on"])("a root on %s does not ask", async (providerID) => {
  const own = await lab.root({ title: "Root", model: { providerID, id: "claude-sonnet-4-5" } })
  await own.prompt("Hello.")
  await own.event("session.execution.failed")
  expect(seen.filter((request) => request.sessionID === own.id).map(asks)).toEqual([false])
})

test("an endpoint that refuses the option gets the request again without it, and is not asked twice", async () => {
  expect((await requestsOfChild("direct/claude-old")).map(asks)).toEqual([true, false])
  expect((await requestsOfChild("direct/claude-old")).map(asks)).toEqual([false])
  expect((await requestsOfChild("direct")).map(asks)).toEqual([true])
})
