import { randomUUID } from "node:crypto"
import { once } from "node:events"
import { createServer, type AddressInfo } from "node:net"
import { setTimeout } from "node:timers/promises"
import { fileURLToPath } from "node:url"
import { Sandbox } from "#lab/sandbox"
import { Breaker } from "./breaker"
import type { Installed } from "./install"

/** The names under which the gateway offers the model. opencode treats the first as it treats Claude. */
export const ALIASES = { anthropic: "claude-smollm2", responses: "smollm2" }

const START_MS = 300_000

// Without these, LiteLLM downloads each of its tables, and reads a .env file.
const OFFLINE = {
  LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS: "True",
  LITELLM_LOCAL_AUTOROUTER_PRESETS: "True",
  LITELLM_LOCAL_BLOG_POSTS: "True",
  LITELLM_LOCAL_MODEL_COST_MAP: "True",
  LITELLM_LOCAL_POLICY_TEMPLATES: "True",
  LITELLM_MODE: "PRODUCTION",
  HF_HUB_OFFLINE: "1",
}

/** A server, which is reached only through its breaker. */
export interface Part {
  origin: string
  breaker: Breaker
}

export interface Parts {
  engine: Part
  /** Absent if no trial needs it. */
  gateway?: Part
  key: string
}

/** Runs `body` with the engine and the gateway on loopback. Their sandbox kills them at any exit, Ctrl+C included. */
export async function withParts<T>(installed: Installed, body: (parts: Parts) => Promise<T>) {
  const sandbox = new Sandbox()
  const breakers: Breaker[] = []
  const key = `sk-${randomUUID()}`

  async function start(binary: string, args: string[], health: string, env: Record<string, string>): Promise<Part> {
    const port = await freePort()
    const address = ["--host", "127.0.0.1", "--port", String(port)]
    const { child, output } = sandbox.spawn([...args, ...address], { binary, config: {}, env })
    const target = `http://127.0.0.1:${port}`
    const signal = AbortSignal.timeout(START_MS)
    while (!(await fetch(target + health, { signal }).catch(() => undefined))?.ok) {
      if (child.exitCode !== null || child.signalCode !== null || signal.aborted)
        throw new Error(`${binary} did not start:\n${(output.stdout + output.stderr).slice(-2000)}`)
      await setTimeout(250)
    }
    const breaker = new Breaker(target)
    breakers.push(breaker)
    return { origin: await breaker.listen(), breaker }
  }

  try {
    const engine = await start(installed.engine, engineArgs(installed.weights), "/health", { LLAMA_API_KEY: key })
    if (!installed.gateway) return await body({ engine, key })
    sandbox.write("gateway.yaml", JSON.stringify(gatewayConfig(engine.origin, key)))
    const env = { ...OFFLINE, LITELLM_MASTER_KEY: key }
    const gateway = await start(installed.gateway, ["--config", "gateway.yaml"], "/health/liveliness", env)
    return await body({ engine, gateway, key })
  } finally {
    breakers.forEach((breaker) => breaker.close())
    sandbox.destroy()
  }
}

const engineArgs = (weights: string) =>
  [
    ["--model", weights, "--offline", "--no-webui"],
    ["--jinja", "--chat-template-file", fileURLToPath(new URL("chat-template.jinja", import.meta.url))],
    ["--threads", "1", "--parallel", "1", "--ctx-size", "4096", "--temp", "0", "--n-predict", "96"],
  ].flat()

/** Has the gateway translate both protocols to chat, rather than pass them on to the engine. */
const gatewayConfig = (engine: string, key: string) => ({
  // Its pings come every 15 seconds, well within the default stall time-out. They have to fall within the short one too.
  litellm_settings: { anthropic_sse_ping_interval_seconds: 2 },
  model_list: Object.values(ALIASES).map((alias) => ({
    model_name: alias,
    litellm_params: {
      model: "hosted_vllm/smollm2",
      api_base: `${engine}/v1`,
      api_key: key,
      use_chat_completions_api: true,
    },
  })),
})

async function freePort() {
  const probe = createServer()
  await once(probe.listen(0, "127.0.0.1"), "listening")
  const { port } = probe.address() as AddressInfo
  await once(probe.close(), "close")
  return port
}
