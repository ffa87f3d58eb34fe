import { followUp, supervise, WRITE_UP, type Remedy } from "#demo/remedies"
import { play, type Incident } from "#demo/rescue"
import { stallAfter } from "#lab/config"
import { Lab, type LabOptions } from "#lab/lab"
import { SLIM, slimFiles } from "#lab/slim"

/** The shortest wake interval that oh-my-opencode-slim accepts. Its default and ours are both five minutes. */
const TIMEOUT_SECONDS = 60

/** `task_revive` cancels and resumes. It can refuse while the cancel settles, so it gets three tries. */
const revive: Remedy = async (parent, id) => {
  await parent.call("task_status", { task_id: id }, "Checking on the task.")
  for (const attempt of [1, 2, 3]) {
    const result = await parent.call("task_revive", { task_id: id, prompt: WRITE_UP }, `Reviving it, try ${attempt}.`)
    if (!result.error) return
  }
  const input = { agent: "fixer", description: "Write up the audit", prompt: WRITE_UP, sessionID: id, background: true }
  await parent.call("subagent", input, "Continuing it with the host's own tool.")
}

/** No tool of stock stops a child, but a person can, and so can a shell command that knows the server's API. */
const interruptFirst: Remedy = async (parent, id) => {
  const child = parent.session.server.session(id)
  await child.interrupt()
  await child.idle()
  await followUp(parent, id)
}

export type Score = Awaited<ReturnType<typeof scoreOutcome>>[number]

/**
 * Plays both forms of the incident on each contender. They mostly wait, so all run side by side. If nothing wakes the
 * parent, the user asks, and it then uses the best tools that it has. Each finding ends in a random tag, so the model can
 * write up only those that are in its request. The plugin's `wallClockTimeoutMs`, which aborts any long child, is off.
 */
export async function scoreOutcome(binaries: { stock: string; ours: string }, progress: (message: string) => void) {
  const wake = { backgroundJobs: { orchestratorWake: { intervalMs: TIMEOUT_SECONDS * 1000 } } }
  const contenders: { name: string; lab: LabOptions; incident: Incident }[] = [
    { name: "Stock", lab: { binary: binaries.stock }, incident: { remedy: followUp } },
    {
      name: "Stock, and the user interrupts the child",
      lab: { binary: binaries.stock },
      incident: { remedy: interruptFirst },
    },
    {
      name: `Stock with ${SLIM.name} ${SLIM.version}`,
      lab: { binary: binaries.stock, files: await slimFiles(wake) },
      incident: { remedy: revive, agent: "fixer" },
    },
    {
      name: "opencode-supervise",
      lab: { binary: binaries.ours, config: stallAfter(`${TIMEOUT_SECONDS} seconds`) },
      incident: { remedy: supervise },
    },
  ]
  const patience = (TIMEOUT_SECONDS + 15) * 1000
  progress(`outcome: waiting up to ${patience / 1000} s for each parent to be told`)
  const plays = contenders.flatMap(({ name, lab, incident }) =>
    (["text", "tool input"] as const).map(async (where) => {
      const options = { ...lab, backoff: true, timeout: 2 * patience }
      const { notice, read, written, stillHung, calls } = await Lab.with(options, (lab) =>
        play(lab, { ...incident, where, patience }),
      )
      const trace = calls.map(({ tool, error, text }) => ({ tool, error, text }))
      return { name, where, notice, told: told(notice), read, written, stillHung, calls: trace }
    }),
  )
  return Promise.all(plays)
}

function told(notice: string | undefined) {
  if (!notice) return "no"
  return notice.includes('state="stalled"') ? "yes, that it stalled" : "a periodic reminder"
}
