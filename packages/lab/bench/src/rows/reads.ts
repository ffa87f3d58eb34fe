import { importChild } from "#lab/import"
import type { Session } from "#lab/session"
import { finishedChildren } from "../history"
import { inLab, range, repeat, row, timed, warmUp, type Subject } from "../row"
import { mean, median } from "../statistics"
import { peakMemory } from "../usage"

const LINE = "A line of the child's transcript."
const FACT = "The staging port is 48213."
/** The size of a full page of such messages. */
const PAGE_BYTES = 28_200

/** Messages of 3 KB each. */
const transcript = (length: number) => range(length).map(() => `${LINE}\n`.repeat(88))

/** Stock lists all the same children over HTTP. A reading grows no faster than its answer if a byte costs no more. */
export const status = row({
  name: "status",
  title: "The state of finished children, beside stock's HTTP list",
  budget: 100,
  metrics: {
    page: { label: "first page of `session_status`, 1,000 children", unit: "ms" },
    pageGrowth: { label: "its time a byte, 1,000 ÷ 100", unit: "×", target: { value: 1 } },
    snapshot: { label: "`snapshot`, 1,000 children", unit: "ms" },
    snapshotGrowth: { label: "its time a byte, 1,000 ÷ 100", unit: "×", target: { value: 1 } },
  },
  measure: (subject) =>
    inLab(subject, async (lab) => {
      const list = async (count: number) => {
        const root = await finishedChildren(lab, count)
        const route = `/session?parentID=${root.id}&limit=${count}`
        const all = () => (subject.supervised ? root.snapshot() : lab.http.get(route))
        const page = await read(subject, root, ["session_status", {}], route)
        const snapshot = await warm(() => timed(all))
        const allBytes = JSON.stringify(await all()).length
        const pageBytes = subject.supervised ? (await root.call("session_status", {})).text.length : allBytes
        return { page, snapshot, pageRate: page / pageBytes, snapshotRate: snapshot / allBytes }
      }
      const [few, many] = [await list(subject.size(100)), await list(subject.size(1000))]
      return { ...many, pageGrowth: many.pageRate / few.pageRate, snapshotGrowth: many.snapshotRate / few.snapshotRate }
    }),
})

/** Both commands use `--server`. Stock's prints only the root. */
export const list = row({
  name: "list",
  title: "`subagent list`, beside stock's `session list`",
  budget: 100,
  metrics: { time: { label: "1,000 children", unit: "ms", target: { ratio: 2 } } },
  measure: (subject) =>
    inLab(subject, async (lab) => {
      const root = await lab.root()
      const children = await repeat(subject.size(1000), () => importChild(root, transcript(2)))
      const args = subject.supervised ? ["subagent", "list", "--all"] : ["session", "list"]
      const last = subject.supervised ? children.at(-1) : root
      const once = async () => {
        const { stdout, stderr } = await lab.run([...args, "--server", lab.server.url])
        if (!last || !stdout.includes(last.id)) throw new Error(`${args.join(" ")} failed: ${stderr}`)
      }
      return { time: median((await repeat(6, () => timed(once))).slice(1)) }
    }),
})

export const page = row({
  name: "page",
  title: "The newest page, beside stock's whole context",
  budget: 60,
  metrics: {
    long: { label: "2,000 messages", unit: "ms", target: { ratio: 0.1 } },
    growth: { label: "2,000 ÷ 200 messages", unit: "×", target: { value: 1.5 } },
  },
  measure: (subject) =>
    inLab(subject, async (lab) => {
      await warmUp(lab)
      const newest = async (messages: number) => {
        const root = await lab.root()
        const { id: sessionID } = await importChild(root, transcript(messages))
        return read(subject, root, ["session_messages", { sessionID }], `/session/${sessionID}/context`)
      }
      const short = await newest(subject.size(200))
      const long = await newest(subject.size(2000))
      return { long, growth: long / short }
    }),
})

/** The fact is in the oldest message. */
export const search = row({
  name: "search",
  title: "Finding one fact, beside stock's whole context",
  budget: 150,
  metrics: {
    time: { label: "2,000 messages", unit: "ms", target: { ratio: 1 } },
    bytes: { label: "size of the answer", unit: "bytes", target: { value: 4000 } },
    growth: { label: "time a message, 20,000 ÷ 2,000", unit: "×", target: { value: 1.2 } },
    memory: { label: "peak memory for 20,000", unit: "MB", target: { ratio: 1 } },
    memoryGrowth: { label: "peak memory, 20,000 ÷ 2,000", unit: "×", target: { value: 1.2 } },
  },
  measure: (subject) =>
    inLab(subject, async (lab) => {
      const find = async (messages: number) => {
        const { id } = await lab.root()
        const { id: sessionID } = await importChild(lab.session(id), [FACT, ...transcript(messages - 1)])
        // The import takes more memory than the reading.
        await lab.restart()
        await warmUp(lab)
        const root = lab.session(id)
        const input = { sessionID, query: "staging port" }
        const route = `/session/${sessionID}/context`
        const time = await read(subject, root, ["session_messages", input], route)
        const memory = peakMemory(lab.server.pid)
        const answer = subject.supervised
          ? (await root.call("session_messages", input)).text
          : JSON.stringify(await lab.http.get(route))
        if (!answer.includes(FACT)) throw new Error(`The fact was not found: ${answer.slice(0, 500)}`)
        return { time, memory, bytes: Buffer.byteLength(answer) }
      }
      const short = await find(subject.size(2000))
      const long = await find(subject.size(20_000))
      const { memory } = long
      return { ...short, memory, growth: long.time / short.time / 10, memoryGrowth: memory / short.memory }
    }),
})

export const cursors = row({
  name: "cursors",
  title: "150 pages by cursor, beside 150 shell results",
  budget: 150,
  metrics: { memory: { label: "peak memory", unit: "MB", target: { ratio: 1.1 } } },
  measure: (subject) =>
    inLab(subject, async (lab) => {
      const pages = subject.size(150)
      const { id } = await lab.root()
      const { id: sessionID } = await importChild(lab.session(id), transcript(pages * 10 + 10))
      await lab.restart()
      await warmUp(lab)
      const root = lab.session(id)
      const last = { cursor: undefined as string | undefined }
      await repeat(pages, async () => {
        const { text } = subject.supervised
          ? await root.call("session_messages", { sessionID, cursor: last.cursor })
          : await root.call("shell", { command: `yes "${LINE}" | head -c ${PAGE_BYTES}` })
        if (Math.abs(text.length / PAGE_BYTES - 1) > 0.05) throw new Error(`A result has ${text.length} bytes`)
        last.cursor = /next cursor: (\S+)$/.exec(text)?.[1]
      })
      return { memory: peakMemory(lab.server.pid) }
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
