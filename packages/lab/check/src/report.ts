import { ENOUGH, type Finding } from "./check"

export const warning = (model: string, seconds: number) =>
  `This check spends tokens on ${model}, with your own credentials. A subagent on it writes\n` +
  `until ${ENOUGH} lines have arrived, or for up to ${2 * seconds} seconds, and a fork of it then answers once. Press Ctrl-C to stop.\n`

/** What to tell the user. `ok` if half-written work is rescued on this model, and a fork can go on from it. */
export function report(model: string, seconds: number, finding: Finding) {
  const { call, arrived, rescued, forkError } = finding
  const fork = forkError
    ? `A fork of the cut subagent did not run: ${forkError}`
    : "The provider accepted a fork of the cut subagent."
  const ok = call === "open" && arrived > 0 && rescued === arrived && !forkError
  return { ok, lines: [...verdict(model, seconds, finding), fork] }
}

function verdict(model: string, seconds: number, { call, arrived, rescued }: Finding) {
  if (call === "whole")
    return [
      "Nothing was cut: the call was already whole.",
      "The provider may send calls only when they are whole, as Gemini does. A cut call then leaves nothing to rescue.",
    ]
  if (call === "none")
    return [
      `Rescued 0 lines: no call arrived in ${seconds} seconds.`,
      "The provider may send calls only when they are whole, as Gemini does. A cut call then leaves nothing to rescue.",
      "If the model was still thinking, run the check again with a larger --seconds.",
    ]
  if (arrived > 0) return [`Rescued ${rescued} of the ${arrived} lines that had arrived when the write was cut.`]
  const [providerID = "", modelID = ""] = model.split(/\/(.*?)(?:#.*)?$/)
  const setting = {
    providers: { [providerID]: { models: { [modelID]: { settings: { subagentToolStreaming: true } } } } },
  }
  return [
    `Rescued 0 lines: the call began, but the provider held its content back for ${seconds} seconds.`,
    "A Claude is asked to stream it, so its gateway may refuse or drop the option. Try another of the gateway's protocols.",
    "If you turned the option off, or the model is a Claude by another name, add this to your opencode.json:",
    `  ${JSON.stringify(setting)}`,
  ]
}
