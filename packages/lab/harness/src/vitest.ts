import { afterAll, afterEach, onTestFinished, test } from "vitest"
import { onPlugin, type POWERS } from "./host"
import { Lab, type LabOptions } from "./lab"

// A test's server ends before Bun's last tier of compilation has paid for itself, and uses about a fifth less CPU
// without it. The soak, the demo and the benchmark start their labs themselves, and so run Bun as users do.
const start = (options?: LabOptions) => Lab.start({ ...options, env: { BUN_JSC_useFTLJIT: "0", ...options?.env } })

/** One lab for a whole test file: `const lab = await sharedLab()` at its top. */
export async function sharedLab(options?: LabOptions) {
  const lab = await start(options)
  afterEach(() => lab.model.assertAccepted())
  afterAll(() => lab.stop())
  return lab
}

/** A lab for the current test alone, for one that needs another binary or a fresh store. */
export async function ownLab(options?: LabOptions) {
  const lab = await start(options)
  onTestFinished(() => lab.stop())
  return lab
}

/** One browser for a whole test file. Each test's pages are closed after it, and their errors fail it. */
export async function sharedBrowser(lab: Lab) {
  // Playwright is slow to load, and most files have no use for it.
  const { LabBrowser } = await import("./browser")
  const browser = await LabBrowser.start(lab)
  afterEach(() => browser.reset())
  afterAll(() => browser.stop())
  return browser
}

/** Takes any call and has any property, such as `each`, and does nothing. */
const nothing: unknown = new Proxy(() => {}, { get: () => nothing, apply: () => nothing })

/** `needs("inbox")("name", …)` is a test that only our binary can pass. On the plugin it registers nothing. */
export const needs = <Register = typeof test>(_power: keyof typeof POWERS, register = test as Register) =>
  onPlugin() ? (nothing as Register) : register
