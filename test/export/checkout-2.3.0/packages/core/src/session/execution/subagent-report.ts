// Export tells 2.3.0 by this file.
export * as SubagentReport from "./subagent-report.js"

import type { Job } from "../../job.js"
import type { Session } from "../../session.js"

type Needs = { jobs: Job.Interface; deleteBackgroundRow: () => void }

/** Gives whom the end of a run is reported to. */
export const make =
  (deps: Needs) => (sessionID: Session.ID, outcome: { type: "succeeded" | "interrupted" }, parent?: Session.Info) => {
    if (!parent) {
      if (outcome.type) deps.deleteBackgroundRow()
      return undefined
    }
    return [parent.id, sessionID]
  }
