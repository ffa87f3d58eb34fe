export * as SubagentSilence from "./silence.js"

import type { Job } from "#host/job"

// The outbox is built before our services, which depend on it, so they meet at the job service that both have.
const rules = new WeakMap<Job.Interface, (sessionID: string) => boolean>()

/** The rule lives as long as the job service. */
export const set = (jobs: Job.Interface, rule: (sessionID: string) => boolean): void => void rules.set(jobs, rule)

/** Whether the interrupt of a child is no news to its parent. A report would wake that parent, even one being stopped. */
export const covers = (jobs: Job.Interface, sessionID: string): boolean => rules.get(jobs)?.(sessionID) === true
