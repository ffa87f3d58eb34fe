import { spawn } from "node:child_process"
import { once } from "node:events"
import { setTimeout } from "node:timers/promises"
import { stallAfter } from "#lab/config"
import { Lab } from "#lab/lab"
import type { ProtocolName } from "#lab/protocols"
import type { Session } from "#lab/session"
import { NOTHING_ARRIVES } from "./demo"
import { findIn, REPORT, TOTAL } from "./findings"
import { arriving, play, stage, STALL_SECONDS } from "./rescue"

/** Every wait may be one for the person, who can take their time. */
const PATIENCE = 24 * 60 * 60 * 1000

const AFTERWARDS = "The scripted model has no more to say. Click a subagent to open it, or press ctrl+c to leave."

/**
 * Plays the incident in this terminal's TUI, and leaves the ask to the person. `pause` is the time that the parent takes
 * before each call, in ms. False if findings that reached opencode were lost.
 */
export async function demoInTui(binary: string, pause: number, protocol: ProtocolName = "anthropic") {
  // The child must not stall before the parent has ended its first turn.
  const config = stallAfter(`${STALL_SECONDS + (2 * pause) / 1000} seconds`)
  const ending = await Lab.with({ ...stage, config, protocol, binary, timeout: PATIENCE }, async (lab) => {
    const root = await lab.root({ title: "Audit (scripted model)" })
    const tui = spawn(binary, ["--server", lab.server.url, "--session", root.id], {
      cwd: lab.sandbox.project,
      env: { ...lab.sandbox.env(lab.launch()), ...terminalSettings() },
      stdio: "inherit",
    })
    const result = { ending: { ok: true, text: "You left before the end." } }
    void perform(lab, root, { pause, protocol }, (ending) => (result.ending = ending)).then(() => {
      root.respond()
      lab.model.respond((step) => step.text(AFTERWARDS).end())
    })
    await once(tui, "exit")
    return result.ending
  })
  console.log(ending.text)
  if (arriving(protocol) === 0) console.log(NOTHING_ARRIVES)
  return ending.ok
}

function perform(
  lab: Lab,
  root: Session,
  { pause, protocol }: { pause: number; protocol: ProtocolName },
  end: (ending: { ok: boolean; text: string }) => void,
) {
  const report = (written: number, child: string) =>
    end({
      ok: written === arriving(protocol),
      text: `${written} of ${TOTAL} findings reached ${REPORT}, and ${child}.`,
    })
  return play(lab, {
    where: "tool input",
    patience: PATIENCE,
    // The first pause also covers the start of the TUI.
    narrate: (beat) => (beat.type === "parent" || beat.type === "user") && setTimeout(pause, 0, { ref: false }),
    type: (text) => root.prompt(text),
    approve: async () => {},
    decided: (outcome) =>
      report(outcome.written, `the hung child ${outcome.stillHung ? "was left running" : "was stopped"}`),
  }).catch((error: Error) =>
    // A rejected ask ends the parent's run, and with it the script.
    root.events("permission.replied").some((event) => event.data.reply === "reject")
      ? report(findIn(lab.sandbox.read(REPORT) ?? "").length, "you chose to leave the hung child running")
      : end({ ok: false, text: `The script could not go on: ${error.message}` }),
  )
}

/** What tells the TUI about the terminal. The rest of the environment stays out: it can hold provider keys. */
const terminalSettings = () =>
  Object.fromEntries(Object.entries(process.env).filter(([name]) => /^((COLOR)?TERM|TMUX|LANG$|LC_)/.test(name)))
