import { importChild } from "#lab/import"
import type { Session } from "#lab/session"
import { finishedChildren } from "../history"
import { inLab, range, repeat, row, timed, warmUp, type Subject } from "../row"
import { mean, median } from "../statistics"

const LINE = "A line of the child's transcript."
const FACT = "The staging port is 48213."

/** Messages of 3 KB each. */
const transcript = (length: number) => range(length).map(() => `${LINE}\n`.repeat(88))

/** Stock lists all the same children over HTTP. */
export const status = row({
  name: "status",
  title: "The state of finished children, beside stock's HTTP list",
  budget: 100,
  metrics: {
    page: { label: "first page of `session_status`, 1,000 children", unit: "ms" },
    pageGrowth: { label: "that time, 1,000 ÷ 100 children", unit: "×", target: { value: 10 } },
    snapshot: { label: "`snapshot`, 1,000 children", unit: "ms" },
    snapshotGrowth: { label: "that time, 1,000 ÷ 100 children", unit: "×", target: { value: 10 } },
  },
  measure: (subject) =>
    inLab(subject, async (lab) => {
      const list = async (count: number) => {
        const root = await finishedChildren(lab, count)
        const route = `/session?parentID=${root.id}&limit=${count}`
        const all = () => (subject.supervised ? root.snapshot() : lab.http.get(route))
        const page = await read(subject, root, ["session_status", {}], route)
        return { page, snapshot: await warm(() => timed(all)) }
      }
      const [few, many] = [await list(subject.size(100)), await list(subject.size(1000))]
      return { ...many, pageGrowth: many.page / few.page, snapshotGrowth: many.snapshot / few.snapshot }
    }),
})

/** Stock gives the whole context over HTTP. The fact is in the oldest message. */
export const history = row({
  name: "history",
  title: "A child with 2,000 messages, beside stock's whole context",
  budget: 100,
  metrics: {
    status: { label: "its status by ID", unit: "ms" },
    statusGrowth: { label: "that time, 2,000 ÷ 200 messages", unit: "×", target: { value: 1.5 } },
    page: { label: "its newest page", unit: "ms" },
    pageGrowth: { label: "that time, 2,000 ÷ 200 messages", unit: "×", target: { value: 10 } },
    search: { label: "finding one fact", unit: "ms" },
    searchGrowth: { label: "that time, 2,000 ÷ 200 messages", unit: "×", target: { value: 10 } },
  },
  measure: (subject) =>
    inLab(subject, async (lab) => {
      await warmUp(lab)
      const times = async (messages: number) => {
        const root = await lab.root()
        const { id: sessionID } = await importChild(root, [FACT, ...transcript(messages - 1)])
        const time = (tool: string, input = {}) =>
          read(subject, root, [tool, { sessionID, ...input }], `/session/${sessionID}/context`)
        const query = "staging port"
        if (subject.supervised && !(await root.call("session_messages", { sessionID, query })).text.includes(FACT))
          throw new Error("The fact was not found")
        const [status, page] = [await time("session_status"), await time("session_messages")]
        return { status, page, search: await time("session_messages", { query }) }
      }
      const [short, long] = [await times(subject.size(200)), await times(subject.size(2000))]
      const growth = (key: keyof typeof long) => long[key] / short[key]
      return { ...long, statusGrowth: growth("status"), pageGrowth: growth("page"), searchGrowth: growth("search") }
    }),
})

export const request = row({
  name: "request",
  title: "A root's first model request",
  budget: 0,
  metrics: { bytes: { label: "size", unit: "bytes", target: { extra: 7000 } } },
  measure: (subject) =>
    inLab(subject, async (lab) => {
      const root = (await lab.root()).hold()
      await root.prompt("Hello.")
      return { bytes: (await root.step()).request.bytes }
    }),
})

/** The time of the tool on our build, and of the HTTP route on stock, once both are warm. */
const read = (subject: Subject, root: Session, [tool, input]: [string, object], route: string) =>
  warm(subject.supervised ? () => toolTime(root, tool, input) : () => timed(() => root.server.http.get(route)))

async function warm(once: () => Promise<number>) {
  const times = (await repeat(9, once)).slice(3)
  // The server's clock has whole milliseconds, so the faster half is averaged in place of a median.
  return mean(times.filter((time) => time <= median(times)))
}

/** From the event that says the tool was called to the one that says it succeeded, by the server's clock. */
async function toolTime(root: Session, tool: string, input: object) {
  const result = await root.call(tool, input)
  if (result.error) throw new Error(`${tool} failed: ${result.text}`)
  const at = (type: string) => root.events(type).find((event) => event.data.id === result.callID)?.created ?? NaN
  return at("session.tool.success") - at("session.tool.called")
}
