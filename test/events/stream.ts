import { sessionOf } from "#lab/wire"

/** The lineage that the events of `session` must carry. Its ancestors follow it, nearest first. */
export const lineage = (session, ...ancestors) => ({
  sessionID: session.id,
  parentID: ancestors[0].id,
  rootSessionID: ancestors.at(-1).id,
})

export const statuses = (session) => session.events("session.status").map((event) => event.data.status.type)

export const stateChanges = (session) => session.events("rpc.subagent.state").map((event) => event.data)

const rpc = (root, name) =>
  root.server.events.all.filter(
    (event) => event.type === `rpc.subagent.${name}` && event.data.rootSessionID === root.id,
  )

export const links = (root) => rpc(root, "linked")

export const trees = (root) => rpc(root, "tree").map((event) => event.data)

/** The states of a tree so far, without the summaries that changed only in another field. */
export const phases = (root) =>
  trees(root)
    .map((tree) => tree.state)
    .filter((state, index, all) => state !== all[index - 1])

/** Waits until the latest summary of a tree has this state, and gives it. */
export const shows = (root, state) =>
  root.server.until(`the tree of ${root.id} to be ${state}`, () => phases(root).at(-1) === state && trees(root).at(-1))

/** Waits until a tree is idle, and the last `session.status` of each of these sessions says so too. */
export async function settled(root, ...descendants) {
  await root.idle()
  await root.rested()
  await drained(root.server)
  await shows(root, "idle")
  const idle = (session) => (statuses(session).at(-1) ?? "idle") === "idle"
  await root.server.until("each status to be idle", () => [root, ...descendants].every(idle))
}

/** Waits for an event that was published after all that has been so far. */
export const drained = async (lab) => (await lab.root()).event("session.created")

export const about = (events, ...sessions) =>
  events.filter((event) => sessions.some((session) => sessionOf(event) === session.id))

export async function move(session, directory) {
  const since = session.server.events.mark()
  await session.server.http.post(`/session/${session.id}/move`, { directory })
  await session.event("session.moved", { since })
  await session.idle()
}

export const colour = {
  questions: [
    {
      question: "Which colour?",
      header: "Colour",
      options: ["Red", "Blue"].map((label) => ({ label, description: label })),
    },
  ],
}

/** Asks before each edit, and lets the agent `manager` ask questions, which `general` may not. */
export const asking = {
  permissions: [{ action: "edit", resource: "*", effect: "ask" }],
  agents: { manager: { permissions: [{ action: "question", resource: "*", effect: "allow" }] } },
}

/** A foreground run three levels deep, with reasoning, two retries, a shell, a permission ask and a question. */
export async function eventfulRun(lab) {
  const root = await lab.root()
  const child = await root.spawn({ agent: "manager" })
  const grandchild = await child.spawn()
  ;(await grandchild.step()).fail(429)
  ;(await grandchild.step()).fail(500)
  await grandchild.call("shell", { command: "echo hello" })
  const written = grandchild.call("write", { path: `${grandchild.id}.txt`, content: "text" })
  await (await grandchild.ask()).allow()
  await written
  ;(await grandchild.step()).reasoning("Hm.").text("From below.").end()
  await grandchild.result
  const answered = child.call("question", colour)
  await (await child.question()).answer("Blue")
  await answered
  await child.finish("From the middle.")
  await child.result
  await settled(root, child, grandchild)
  return { root, child, grandchild }
}
